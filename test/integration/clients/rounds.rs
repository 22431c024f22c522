//! Many rounds of "edit, then ask at once". `REVLOOP_ROUNDS` sets how many; `--no-capture` shows
//! the figures.

use std::process::Child;

use super::service::{Service, finish};

/// Each failing edit has a value of its own, so an answer shows which edit it is about.
#[test]
fn no_answer_is_stale() {
    let service = Service::new();
    let mut field = "x".to_owned();
    let (mut answers, mut parse_errors, mut restarts) = (0, 0, 0);
    let rounds: u32 = std::env::var("REVLOOP_ROUNDS").map_or(24, |it| it.parse().unwrap());
    for round in 1..=rounds {
        if round % 20 == 7 {
            field = format!("x{round}");
        }
        // All of one length, which leaves nothing but content to tell two saves apart.
        let value = 100_000 + round;
        let (code, exit, proof) = match blake3::hash(&round.to_le_bytes()).as_bytes()[0] % 8 {
            0 => (format!("{value})"), 1, "ParseError".to_owned()),
            1..=3 => ("0000001".to_owned(), 0, r#""passed":3"#.to_owned()),
            _ => (format!("{value} "), 1, format!("{value} == 1")),
        };
        service.set_source(&field, &code);
        let clients = if round % 10 == 1 { 20 } else { 1 };
        let checks: Vec<Child> = (0..clients)
            .map(|_| service.spawn(&["check", "--json"]))
            .collect();
        for (index, check) in checks.into_iter().enumerate() {
            let said = finish(check).exits(exit).says(&proof);
            answers += 1;
            restarts += u32::from(index == 0 && said.stdout.contains("world_age"));
        }
        parse_errors += u32::from(proof == "ParseError");
    }
    println!(
        "{rounds} rounds, {answers} answers, {parse_errors} parse errors, {restarts} restarts"
    );
    assert!(
        parse_errors > 0 && restarts > 0,
        "too few rounds to meet both"
    );
}
