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

#[test]
fn a_silent_push_does_not_put_off_a_reminder() {
    let push = "notify.push.url = 'http://push.test/a'\nnotify.push.service = 'ntfy'\nchecks.a.disk = '/'\nchecks.b.disk = '/'";
    let mut world = World::of(&format!("remind_every = '1h'\n{push}"));
    world.set("b", reads(Down)).sees(&[Down; 6]).set("b", reads(Ok)).run(7);
    assert_eq!((world.notified("notify.push").len(), world.notified(HOOK).len()), (2, 1));
}
