//! `examples/hourly-copy`: a copy between two databases by watermark, from a read-only role.

use std::fs;

use tranche_tests::{Fixture, Outcome, Postgres, Process, checkout};

const ORDERS: &str = "select id, amount, updated_at from orders order by id";

/// The fixture's server is the warehouse and the repository.
struct Copy {
    fixture: Fixture,
    shop: Postgres,
}

impl Copy {
    /// The shop has so many orders, all of them older than the margin. `settings` are more of the step `copy`.
    fn new(orders: usize, settings: &str) -> Self {
        let (fixture, shop) = (Fixture::new(), Postgres::start());
        shop.sql(&format!(
            "create table orders (id bigint primary key, amount numeric(12, 2), updated_at timestamptz);
            insert into orders select n, n * 1.25, now() - interval '1 day' + n * 7919 % 1000 * interval '1 microsecond'
            from generate_series(1, {orders}) n;
            create role reader login password 'reader'; grant select on orders to reader;
            alter role reader set default_transaction_read_only = on"
        ));
        fixture.write(
            "job.yaml",
            fs::read_to_string(checkout().join("examples/hourly-copy/job.yaml")).unwrap() + settings,
        );
        Self { fixture, shop }
    }

    fn start(&self, hour: u32, margin: &str, failpoints: &str) -> Process {
        let (hour, margin) = (format!("hour=2027-01-01T{hour:02}:00Z"), format!("margin={margin}"));
        let shop = format!("shop={}", self.shop.url_as("reader:reader"));
        let warehouse = format!("warehouse={}", self.fixture.postgres.url());
        let arguments = ["-p", &hour, "-p", &margin, "--connection", &shop, "--connection", &warehouse];
        Process::start(self.fixture.run_command(&arguments).env("FAILPOINTS", failpoints))
    }

    fn run(&self, hour: u32) -> Outcome {
        self.start(hour, "0 seconds", "").wait()
    }

    fn change(&self, ids: &str) {
        self.shop.sql(&format!("update orders set amount = amount + 1, updated_at = now() where id in ({ids})"));
    }

    #[track_caller]
    fn assert_equal(&self) {
        assert_eq!(self.fixture.sql(ORDERS), self.shop.sql(ORDERS));
    }
}

#[test]
fn each_hour_copies_what_has_changed_through_idle_hours_and_pruning() {
    let copy = Copy::new(20, "");
    copy.run(1).completed("20/20/0/0");
    copy.run(2).completed("0/0/0/0");
    copy.change("3, 4");
    copy.run(3).completed("2/2/0/0");
    copy.run(4).completed("0/0/0/0");
    copy.fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0).says("Instances: 4.");
    copy.shop.sql("insert into orders values (21, 0.01, now())");
    copy.run(5).completed("1/1/0/0");
    copy.assert_equal();

    let loads = "select parameters ->> 'hour', count(*) from orders
        join tranche_repository.instance_history on instance_id = load_id group by 1 order by 1";
    assert_eq!(
        copy.fixture.sql(loads),
        ["2027-01-01T01:00:00Z|18", "2027-01-01T03:00:00Z|2", "2027-01-01T05:00:00Z|1"]
    );
    assert_eq!(copy.shop.sql("select relname from pg_stat_user_tables"), ["orders"]);
}

#[test]
fn rows_that_change_before_a_restart_are_left_to_the_next_hour() {
    for settings in ["      chunkSize: 2\n", "      chunkSize: 2\n      partition: {count: 3}\n"] {
        let copy = Copy::new(20, settings);
        assert_eq!(copy.start(1, "0 seconds", "after-commit=4*off->return(kill)").wait().code, None);
        let copied = copy.fixture.sql("select min(id) from orders").remove(0);
        // The row that is copied already changes first, so a watermark at the other's change would pass it by.
        copy.change(&copied);
        copy.change("20");
        copy.shop.sql("insert into orders values (0, 5, now()), (21, 5, now())");
        assert_eq!(copy.run(1).completed("19/19/0/0").json()["attempt"], 2);
        copy.run(2).completed("4/4/0/0");
        copy.assert_equal();
    }
}

#[test]
fn a_row_that_commits_late_is_copied_if_it_is_within_the_margin() {
    let copy = Copy::new(3, "");
    let mut slow = copy.shop.client();
    slow.sql("begin; insert into orders values (4, 1, now())");
    copy.change("1");
    copy.start(1, "5 minutes", "").wait().completed("2/2/0/0");
    slow.sql("commit");
    copy.run(2).completed("2/2/0/0");
    copy.assert_equal();
}

#[test]
fn the_shop_may_be_a_standby() {
    let mut copy = Copy::new(5, "");
    copy.shop = copy.shop.lagging_replica();
    copy.run(1).completed("5/5/0/0");
    copy.run(2).completed("0/0/0/0");
    copy.assert_equal();
}
