//! `tranche validate`, which needs no database.

use std::process::Command;

fn validate(manifest: &str) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, manifest).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_tranche")).arg("validate").arg(file.path()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn job(name: &str, spec: &str) -> String {
    format!("apiVersion: tranche.dev/v1alpha1\nkind: BatchJob\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n")
}

const STEP: &str = "{name: a, sql: {query: select 1}}";

#[test]
fn a_manifest_may_hold_other_resources_beside_the_job() {
    let pod = "pod: {resources: {limits: {cpu: 1, memory: 1Gi}}, env: [{name: A, value: b}]}";
    let manifest = format!("kind: Secret\n---\n{}---\n", job("a", &format!("steps: [{STEP}], {pod}")));
    assert_eq!(validate(&manifest), (Some(0), "a is valid\n".to_owned()));
}

#[test]
fn a_template_is_valid_without_its_values() {
    assert_eq!(validate(&job("a", &format!("steps: [{STEP}], parameters: [{{name: day, type: date}}]"))).0, Some(0));
}

#[test]
fn a_bad_spec_is_refused_with_the_path_of_its_field() {
    let secret = "secretKeyRef: {name: s, key: k}";
    let two_connections = format!("connections: [{{name: x, {secret}}}, {{name: z, {secret}}}]");
    let with_step = [
        ("restartTokn: x", "spec.restartTokn: unknown field; did you mean `restartToken`?"),
        ("pod: {env: [{name: A, valu: b}]}", "spec.pod.env[0].valu: unknown field; did you mean `value`?"),
        ("run: 0", "spec.run: must be at least 1"),
        ("run: many", "spec.run: invalid type"),
        ("timeZone: Mars/Olympus", "spec.timeZone: `Mars/Olympus` is not an IANA time zone"),
        ("pendingTimeout: soon", "spec.pendingTimeout: `soon` is not a length of time"),
        ("parameters: [{name: p, value: 010}]", "spec.parameters[0].value: must be a string, but YAML reads it as 8"),
        ("parameters: [{name: p, value: no}]", "must be a string, but YAML reads it as false"),
        ("parameters: [{name: p, type: json, value: '1'}]", "spec.parameters[0].type: must be one of string, int"),
        ("parameters: [{name: p, type: int, value: x}]", "spec.parameters[0] (p): `x`"),
        ("parameters: [{name: p, value: a}, {name: p, value: b}]", "spec.parameters: names must be unique"),
        (&two_connections, "spec.steps[0].sql.connection: is needed"),
    ];
    let steps = [
        (String::new(), "spec.steps: must be at least 1 entries long"),
        ("{name: a}".to_owned(), "spec.steps[0]: needs exactly one of reader, sql"),
        ("{name: \"a'b\", sql: {query: select 1}}".to_owned(), "spec.steps[0].name: must match"),
        ("{name: a, chunkSize: 5, sql: {query: select 1}}".to_owned(), "spec.steps[0]: chunkSize needs reader"),
        ("{name: a, sql: {query: 'select 1; commit'}}".to_owned(), "spec.steps[0].sql.query: must not have COMMIT"),
        (
            "{name: a, sql: {query: select 1}, retry: {errors: [parsing]}}".to_owned(),
            "retry.errors[0]: `parsing` is not",
        ),
        ((0..201).map(|n| STEP.replace(": a", &format!(": s{n}")) + ",").collect(), "must be at most 200 entries"),
    ];
    let with_step = with_step.map(|(fields, message)| (format!("steps: [{STEP}], {fields}"), message));
    for (spec, message) in
        with_step.into_iter().chain(steps.map(|(steps, message)| (format!("steps: [{steps}]"), message)))
    {
        let (code, output) = validate(&job("a", &spec));
        assert!(code == Some(2) && output.contains(message), "{spec}: {output}");
    }
}

#[test]
fn a_flow_that_cannot_run_is_refused() {
    let cases = [
        (
            "steps: [{name: load, P}, {name: b, after: [laod], P}]",
            "after[0]: `laod` is not in spec.steps; did you mean",
        ),
        ("steps: [{name: a, after: [b], P}, {name: b, P}]", "cycle: a waits for b waits for a"),
        ("steps: [{name: a, after: [a], P}]", "cycle: a waits for a"),
        ("steps: [{name: a, P}, {name: b, after: [{step: a, exits: X}], P}]", "after[0]: must be a step's name, or"),
        (
            "steps: [{name: a, P}, {name: b, after: [], if: steps.a.read > 0, P}]",
            "`a` may not have run when `b` starts",
        ),
        (
            "steps: [{name: a, command: [echo, $(steps.b.outputs.n)]}, {name: b, P}]",
            "command[1]: step `b` may not have",
        ),
        ("steps: [{name: a, wait: {path: x}}, {name: b, if: steps.a.outputs.n > 0, P}]", "there is no key `n`"),
        ("steps: [{name: a, if: job.phase == 'Failed', P}]", "there is no variable `job`"),
        ("steps: [{name: a, exitCodes: [{if: step.skiped > 0, code: X}], P}]", "did you mean `skipped`?"),
        ("steps: [{name: a, P}], finally: [{name: a, command: [x]}]", "finally[0].name: `a` is the name of another"),
        ("steps: [{name: a, P}], finally: [{name: b, P}]", "finally[0].pause: is not for `finally`"),
        ("steps: [{name: a, command: [sh, -ec, 'echo $(1 + 1)']}]", "command[2]: `$(…)` would make a value part of"),
        (
            "steps: [{name: a, reader: {exec: {command: [bash, -c, $(1)]}}, writers: [{exec: {command: [x]}}]}]",
            "script",
        ),
        ("steps: [{name: a, move: {from: 'sftp://bank/x', to: b}}]", "move.from: `bank` is not an `sftp` connection"),
    ];
    for (spec, message) in cases {
        let (code, output) = validate(&job("a", &spec.replace(" P}", " pause: {}}")));
        assert!(code == Some(2) && output.contains(message), "{spec}: {output}");
    }
}

#[test]
fn a_manifest_past_a_limit_is_refused() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for (manifest, message) in [
        (job(&"a".repeat(53), &format!("steps: [{STEP}]")), "metadata.name: must be 1 to 52"),
        ("#".repeat((1 << 20) + 1), "larger than the limit of 1 MiB"),
        ("[".repeat(100_000), "not valid YAML"),
        (format!("a0: &a0 x\n{laughs}"), "not valid YAML"),
    ] {
        let (code, output) = validate(&manifest);
        assert!(code == Some(2) && output.contains(message), "{output}");
    }
}
