//! What a message says.

use super::world::*;
use crate::verdict::Reading;

#[test]
fn a_message_has_plain_words_for_unparseable() {
    for (timed_out, first, last) in [
        (true, "a is not responding", "it was not responding for 5m"),
        (false, "a gave no verdict", "it was without a verdict for 5m"),
    ] {
        let mut world = World::new("");
        world.set("a", Reading { timed_out, ..Reading::unparseable("why") }.into()).run(1);
        let message = world.last(HOOK);
        assert_eq!(message.text, format!("plexus: {first}: why"));
        assert_eq!(message.notification.verdict_word(), "UNPARSEABLE");
        assert_has(&world.sees(&[Ok]).last(HOOK).text, last);
    }
}
