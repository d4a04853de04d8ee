//! What a message says.

use super::world::*;
use crate::base::verdict::Reading;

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

#[test]
fn new_words_of_a_report_are_logged_at_once_and_sent_within_the_bound() {
    let mut world = World::new("");
    world.check_manually("a", reported("sda failed"));
    world.check_manually("a", reported("sdb failed too"));
    assert_has(&world.run(3).last(HOOK).text, "a is DOWN: sdb failed too");
    assert_eq!((world.notified(HOOK).len(), world.transitions("a")), (2, 2));

    for word in ["smoke", "fire"].repeat(20).into_iter().chain(["ashes"]) {
        world.set("a", reported(word)).run(1);
    }
    assert_eq!((world.notified(HOOK).len(), world.transitions("a")), (4, 43));
    assert_has(&world.run(RUNS_A_DAY).last(HOOK).text, "a is DOWN: ashes");
}

#[test]
fn new_numbers_of_a_report_are_logged_hourly_and_never_sent() {
    let mut world = World::new("");
    for level in 0..26 {
        world.set("a", reported(&format!("the water is at {level} cm"))).run(1);
    }
    assert_eq!((world.notified(HOOK).len(), world.transitions("a")), (1, 3));
}
