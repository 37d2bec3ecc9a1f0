//! Finds the length or precision of the column that an argument is assigned to.
//!
//! The server infers `numeric` for `set price = $1`, and rounds to `numeric(8,2)` as it runs. Two plans tell of that:
//! where the generic one shows the value `$1`, the one for a null argument shows `NULL::numeric(8,2)`.

use serde_json::Value;
use sqlx::Row;
use tranche_model::Result;

use super::{Session, Statement};

/// Gives each parameter the limits of its column.
pub(super) async fn narrow(session: &mut Session, statement: &mut Statement) -> Result<()> {
    let plans = plans(session, statement).await?;
    let [generic, for_nulls] = plans.as_slice() else { return Ok(()) };
    let (generic, for_nulls) = (assigned(&generic[0]["Plan"]), assigned(&for_nulls[0]["Plan"]));
    for (values, nulls) in generic.iter().zip(&for_nulls).filter(|_| generic.len() == for_nulls.len()) {
        for (value, null) in values.iter().zip(nulls) {
            let number = value.strip_prefix('$').and_then(|digits| digits.parse::<usize>().ok());
            let parameter = number.and_then(|number| statement.parameters.get_mut(number.checked_sub(1)?));
            if let (Some(parameter), Some(name)) = (parameter, null.strip_prefix("NULL::")) {
                parameter.narrow_to(name);
            }
        }
    }
    Ok(())
}

/// There are none if the statement cannot be planned, which it will report itself when it is run.
async fn plans(session: &mut Session, statement: &Statement) -> Result<Vec<Value>> {
    let types: Vec<_> = statement.parameters.iter().map(|kind| kind.sent_name()).collect();
    let nulls = vec!["null"; types.len()].join(", ");
    let prepare = format!("savepoint plan; prepare tranche_plan ({}) as {}", types.join(", "), statement.text());
    let is_prepared = session.run(&prepare).await.is_ok();
    let explain = ["generic", "custom"].map(|mode| {
        format!(
            "set local plan_cache_mode = force_{mode}_plan; set local enable_partition_pruning = off;
            explain (verbose, costs off, format json) execute tranche_plan ({nulls});"
        )
    });
    let rows = if is_prepared { session.run(&explain.concat()).await.unwrap_or_default() } else { Vec::new() };
    // The name is gone before the transaction ends, so a pooler never hands it on.
    let deallocate = if is_prepared { "deallocate tranche_plan" } else { "" };
    session.run_internal(&format!("rollback to plan; release plan; {deallocate}")).await?;
    Ok(rows.iter().filter_map(|row| row.try_get(0).ok()).collect())
}

/// The values that each INSERT or UPDATE in a plan assigns.
fn assigned(node: &Value) -> Vec<Vec<&str>> {
    let own = (node["Node Type"] == "ModifyTable").then(|| input(node));
    own.into_iter().chain(children(node).flat_map(assigned)).collect()
}

/// The values that a node is given. A node that only joins the rows of partitions shows none of its own.
fn input(node: &Value) -> Vec<&str> {
    let is_source =
        |child: &&Value| child["Parent Relationship"] == "Outer" || child["Parent Relationship"] == "Member";
    let Some(source) = children(node).find(is_source) else { return Vec::new() };
    source["Output"]
        .as_array()
        .map_or_else(|| input(source), |values| values.iter().filter_map(Value::as_str).collect())
}

fn children(node: &Value) -> impl Iterator<Item = &Value> {
    node["Plans"].as_array().into_iter().flatten()
}
