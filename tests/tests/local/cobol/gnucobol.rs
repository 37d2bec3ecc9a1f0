//! Files that a COBOL program has written.

use std::process::Command;

use tranche_tests::{Fixture, Process};

const COPYBOOK: &str = "
           05 ROW-ID     PIC 99 COMP.
           05 ZONED      PIC S9(5)V99.
           05 LEAD-SIGN  PIC S9(5)V99 SIGN LEADING.
           05 OWN-SIGN   PIC S9(5)V99 SIGN TRAILING SEPARATE.
           05 PACKED     PIC S9(16)V99 COMP-3.
           05 BIG-END    PIC S9(7)V99 COMP.
           05 LITTLE-END PIC S9(10)V99 COMP-5.
           05 EDITED     PIC $$$,$$9.99CR.
           05 NEAR-SIGN  PIC --,--9.99.
           05 HUNDREDS   PIC S99PP.
           05 HALVES     COMP-2.
           05 FILLER     PIC X.
           05 NOTE-TEXT  PIC X(5).
           05 HOW-MANY   PIC 9.
           05 PARTS      PIC S9(3) OCCURS 0 TO 3 DEPENDING ON HOW-MANY.
";

/// The tenth record starts with the byte of a line end.
const PROGRAM: &str = "
       IDENTIFICATION DIVISION.
       PROGRAM-ID. WRITER.
       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT FIXED-FILE ASSIGN 'Fixed'.
           SELECT LINE-FILE ASSIGN 'Lines' LINE SEQUENTIAL.
           SELECT RDW-FILE ASSIGN 'Rdw'.
       DATA DIVISION.
       FILE SECTION.
       FD FIXED-FILE. 01 FIXED-ROW PIC X(92).
       FD LINE-FILE. 01 LINE-ROW PIC X(92).
       FD RDW-FILE RECORD VARYING 1 TO 92 DEPENDING ON ROW-SIZE.
       01 RDW-ROW PIC X(92).
       WORKING-STORAGE SECTION.
       01 ROW-SIZE PIC 999.
       01 I PIC 99.
       01 AMOUNT PIC S9(5)V99.
       01 ROW-DATA. COPY 'row.cpy'.
       PROCEDURE DIVISION.
           OPEN OUTPUT FIXED-FILE LINE-FILE RDW-FILE
           PERFORM VARYING I FROM 1 BY 1 UNTIL I > 40
             COMPUTE AMOUNT = (I - 20) * 123.45
             MOVE AMOUNT TO ZONED LEAD-SIGN OWN-SIGN PACKED BIG-END
               LITTLE-END EDITED NEAR-SIGN
             MOVE I TO ROW-ID
             COMPUTE HUNDREDS = I * -100
             COMPUTE HALVES = I / 2
             MOVE 'Ab c' TO NOTE-TEXT
             MOVE 3 TO HOW-MANY
             MOVE -7 TO PARTS(1) PARTS(2) PARTS(3)
             COMPUTE HOW-MANY = FUNCTION MOD(I, 4)
             MOVE FUNCTION LENGTH(ROW-DATA) TO ROW-SIZE
             WRITE FIXED-ROW FROM ROW-DATA
             WRITE LINE-ROW FROM ROW-DATA
             WRITE RDW-ROW FROM ROW-DATA
           END-PERFORM
           CLOSE FIXED-FILE LINE-FILE RDW-FILE
           STOP RUN.
";

#[test]
fn what_gnucobol_writes_loads_exactly() {
    let fixture = Fixture::new();
    fixture.write("row.cpy", COPYBOOK);
    fixture.write("writer.cob", PROGRAM);
    let mut build = Command::new("sh");
    Process::start(build.args(["-c", "cobc -x writer.cob && ./writer"]).current_dir(fixture.path(""))).wait().exits(0);
    let expected = fixture.sql(
        "select i, a, a, a, a, a, a, a, a, i * -100, i / 2::float8, 'Ab c', i % 4, to_jsonb(array_fill(-7, array[i % 4]))
        from generate_series(1, 40) i, lateral (select (i - 20) * 123.45) amounts (a)",
    );
    for framing in ["Fixed", "Lines", "Rdw"] {
        let (table, manifest) = (format!("t_{}", framing.to_lowercase()), format!("{framing}.yaml"));
        let flags = ["--copybook", "row.cpy", "--framing", framing, "--table", &table];
        fixture.tranche(&[&["init", framing][..], &flags].concat()).exits(0);
        fixture.tranche(&["run", &manifest]).exits(0);
        assert_eq!(fixture.sql(&format!("table {table} order by 1")), expected, "{framing}");
    }
}
