//! What the tests, the benchmark and the soak share.

#![allow(dead_code, reason = "each target uses a part")]

pub mod case;
pub mod depot;
pub mod harness;
pub mod installation;
pub mod log;
pub mod peer;
pub mod pkg;
pub mod processes;
pub mod pty;
pub mod site;
pub mod table;
pub mod tree;
pub mod watching;

/// The Julia under test.
pub fn julia() -> String {
    std::env::var("REVLOOP_JULIA").unwrap_or_else(|_| "julia".into())
}

/// Draws one of the choices, each as often as its weight says.
pub fn weighted<T: Copy>(rng: &mut fastrand::Rng, choices: &[(T, u32)]) -> T {
    let mut left = rng.u32(..choices.iter().map(|choice| choice.1).sum::<u32>());
    for &(choice, weight) in choices {
        match left.checked_sub(weight) {
            Some(rest) => left = rest,
            None => return choice,
        }
    }
    unreachable!("the draw is below the sum of the weights")
}
