"""Each part sets up its work, checks that it was really done, and yields rows."""
