//! What a program was doing when its time ran out.

use wavelift_diagnostic::Finding;
use wavelift_protocol::Progress;

use crate::codes;

/// The runtime reports each second; this allows for a busy machine.
const RECENT_SECONDS: f64 = 5.0;
const SLOW: &str = "pass smaller arguments, or raise --timeout";

/// The runtime's last words about launches.
#[derive(Clone, Debug, Default)]
pub(crate) struct Activity {
    started: Option<Started>,
    running: Option<Running>,
}

#[derive(Clone, Debug)]
struct Started {
    name: String,
    number: u64,
    unix_seconds: f64,
}

#[derive(Clone, Debug)]
struct Running {
    name: String,
    seconds: f64,
    unix_seconds: f64,
    progress: Option<Progress>,
    /// How long it had run when a block was last seen to have finished.
    advanced_at: f64,
}

impl Activity {
    pub fn started(&mut self, name: String, number: u64, unix_seconds: f64) {
        self.started = Some(Started {
            name,
            number,
            unix_seconds,
        });
    }

    pub fn running(
        &mut self,
        name: String,
        seconds: f64,
        unix_seconds: f64,
        progress: Option<Progress>,
    ) {
        let finished = |progress: Option<&Progress>| progress.map_or(0, |p| p.finished_workgroups);
        let earlier = self
            .running
            .take()
            .filter(|one| one.name == name && one.seconds < seconds);
        let (finished_before, advanced_at) = earlier.map_or((0, 0.0), |one| {
            (finished(one.progress.as_ref()), one.advanced_at)
        });
        let has_advanced = finished(progress.as_ref()) > finished_before;
        self.running = Some(Running {
            name,
            seconds,
            unix_seconds,
            progress,
            advanced_at: if has_advanced { seconds } else { advanced_at },
        });
    }

    /// For a program that was killed at the time `now`, after `seconds`.
    pub fn timed_out(&self, seconds: f64, now: f64) -> Finding {
        let finding = |state: String, remedy: &str| {
            let cause = format!("the program was killed after {seconds:.0} s; {state}");
            codes::TIMED_OUT.finding(cause, remedy)
        };
        let started_at = self.started.as_ref().map_or(0.0, |one| one.unix_seconds);
        // A launch that began well after the last report of a long one came after that one.
        let running = self.running.as_ref().filter(|one| {
            now - one.unix_seconds < RECENT_SECONDS && started_at < one.unix_seconds + 1.5
        });
        match (running, &self.started) {
            (Some(running), _) => {
                let (state, remedy) = running.state();
                let Running {
                    name,
                    seconds,
                    progress,
                    ..
                } = running;
                let finding = finding(
                    format!("kernel `{name}` had been running for {seconds:.0} s{state}"),
                    remedy,
                );
                match progress.as_ref().and_then(|one| one.waiting_at.as_ref()) {
                    Some(place) if remedy != SLOW => finding.at(&place.file, place.line),
                    _ => finding,
                }
            }
            (None, Some(Started { name, number, .. }))
                if *number > 1 && now - started_at < RECENT_SECONDS =>
            {
                finding(
                    format!(
                        "it was progressing through short launches, and had reached launch {number}, of kernel `{name}`"
                    ),
                    SLOW,
                )
            }
            (None, Some(Started { name, .. })) => finding(
                format!(
                    "it was in host code; a launch was last seen {:.0} s earlier, of kernel `{name}`",
                    now - started_at
                ),
                "look for a wait in host code that cannot end, or raise --timeout",
            ),
            (None, None) => finding(
                "it was in host code, and had launched no kernel on an emulated GPU".to_owned(),
                "look for a wait that cannot end, pass smaller arguments, or raise --timeout",
            ),
        }
    }
}

impl Running {
    /// The end of a sentence, and the remedy.
    fn state(&self) -> (String, &'static str) {
        let Some(progress) = &self.progress else {
            return (String::new(), SLOW);
        };
        let (finished, total) = (progress.finished_workgroups, progress.workgroups);
        let blocks = format!("{finished} of {total} blocks had finished");
        let idle = self.seconds - self.advanced_at;
        // Blocks that take long finish seldom, so the pace so far sets the patience.
        let patience = (3.0 * self.advanced_at / finished.max(1) as f64).max(2.5);
        if finished > 0 && idle < if progress.is_waiting { 0.5 } else { patience } {
            let whole = self.seconds * total as f64 / finished as f64;
            (
                format!(" and was progressing: {blocks}, so the launch needs about {whole:.0} s"),
                SLOW,
            )
        } else if progress.is_waiting {
            (
                format!(
                    " and was not progressing: {blocks}, and a wave was going round a loop that changes nothing"
                ),
                "find what should end this wait; the lanes of a wave run in lockstep, so one cannot wait for another",
            )
        } else {
            (
                format!(
                    " and may not have been progressing: {blocks}, none in the last {idle:.0} s, though its waves were still computing"
                ),
                "look for a loop that cannot end; if it is only long, pass smaller arguments or raise --timeout",
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After one report a second, each with the finished blocks and whether a wave waited.
    fn cause(reports: &[(u64, bool)]) -> String {
        let mut activity = Activity::default();
        activity.started("k".into(), 1, 100.0);
        for (second, &(finished_workgroups, is_waiting)) in (1..).zip(reports) {
            let progress = Progress {
                finished_workgroups,
                workgroups: 40,
                is_waiting,
                waiting_at: None,
            };
            let second = f64::from(second);
            activity.running("k".into(), second, 100.0 + second, Some(progress));
        }
        activity.timed_out(9.0, 100.5 + reports.len() as f64).cause
    }

    #[test]
    fn a_slow_kernel_is_told_from_a_stuck_one() {
        for (reports, phrase) in [
            (
                &[(5, false), (10, true)][..],
                "was progressing: 10 of 40 blocks had finished, so the launch needs about 8 s",
            ),
            (&[(5, false), (5, true)], "was not progressing: 5 of 40"),
            (&[(0, true)], "was not progressing"),
            (&[(9, false); 6], "none in the last 5 s"),
            (&[], "in host code"),
        ] {
            let cause = cause(reports);
            assert!(cause.contains(phrase) && cause.contains("`k`"), "{cause}");
        }
    }

    #[test]
    fn short_launches_are_progress() {
        let mut activity = Activity::default();
        activity.running("warm up".into(), 1.0, 100.0, None);
        activity.started("step".into(), 70, 103.0);
        assert!(
            activity
                .timed_out(9.0, 104.0)
                .cause
                .contains("launch 70, of kernel `step`")
        );
        assert!(activity.timed_out(9.0, 120.0).cause.contains("host code"));
    }
}
