//! Feeds mutated input to every parser. Each may refuse it, but none may panic or hang.

mod mutate;
mod parsers;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::{fs, thread, time::Duration};

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::repository;
use parsers::Parser;

const HANG: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// Inputs for each parser
    #[arg(long, default_value = "2000")]
    count: u64,
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Run only the parsers whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    matching: String,
}

pub fn run(args: &Args) -> Result<()> {
    let mut failures = 0;
    for parser in parsers::all()?
        .into_iter()
        .filter(|parser| parser.name.contains(&args.matching))
    {
        for seed in &parser.seeds {
            ensure!(
                accepts(&parser, seed.clone()) == Ok(true),
                "{} refuses a sound input",
                parser.name
            );
        }
        let (mut rng, mut accepted) = (Rng::with_seed(args.seed), 0);
        for number in 0..args.count {
            let input = mutate::mutated(&parser.seeds, &mut rng);
            match accepts(&parser, input.clone()) {
                Ok(is_accepted) => accepted += u64::from(is_accepted),
                Err(cause) => {
                    let kept = repository().join(format!("target/fuzz-{}-{number}", parser.name));
                    fs::write(&kept, input)?;
                    println!(
                        "{} {}: {}",
                        parser.name,
                        if cause == RecvTimeoutError::Timeout {
                            "hangs"
                        } else {
                            "panics"
                        },
                        kept.display()
                    );
                    failures += 1;
                }
            }
        }
        println!(
            "{}: {} inputs, {accepted} accepted",
            parser.name, args.count
        );
    }
    ensure!(failures == 0, "{failures} inputs caused a panic or a hang");
    Ok(())
}

fn accepts(parser: &Parser, input: Vec<u8>) -> Result<bool, RecvTimeoutError> {
    let ((sender, receiver), read) = (mpsc::channel(), parser.read);
    // The stack is that of a program's main thread.
    let worker = thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || sender.send(read(&input).is_ok()));
    drop(worker);
    receiver.recv_timeout(HANG)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_search_finds_nothing() {
        super::run(&super::Args {
            count: 15,
            seed: 0,
            matching: String::new(),
        })
        .unwrap();
    }
}
