//! Excel workbooks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_model::CellRange;

/// One sheet of an `.xlsx` or `.xls` workbook.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Excel {
    /// The sheet's name. By default, the only visible one that has data.
    #[schemars(length(min = 1, max = 255))]
    pub sheet: Option<String>,
    /// The cells to read, header included, such as `B3:F100`. What is left out is open: `B3:F`, `B:F` or `B3`.
    #[schemars(length(min = 1, max = 32))]
    pub range: Option<String>,
    /// Whether the first row names the columns. It does by default, unless `names` is given.
    pub header: Option<bool>,
    /// The names of all columns, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10_000))]
    pub names: Vec<String>,
}

impl Excel {
    /// Whether the first row names the columns.
    pub fn has_header(&self) -> bool {
        self.header.unwrap_or(self.names.is_empty())
    }

    /// The cells to read, unless `range` is not valid.
    pub fn cells(&self) -> Option<CellRange> {
        self.range.as_deref().map_or(Some(CellRange::ALL), CellRange::parse)
    }

    /// The end of the range may change, so that a row of totals can be left out after it has failed the step.
    pub(super) fn splitting(&self) -> Value {
        json!([self.sheet, self.cells().map(|cells| [cells.first_row, cells.first_column]), self.has_header()])
    }
}

/// An `.xlsx` workbook of one sheet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExcelOutput {
    /// Default `Sheet1`.
    #[schemars(length(min = 1, max = 31))]
    pub sheet: Option<String>,
    /// False leaves out the row of column names.
    pub header: Option<bool>,
    /// True writes a row in which every value is null. Default: a data error.
    pub allow_empty: Option<bool>,
}

/// What Excel calls the sheet of a new workbook.
pub const DEFAULT_SHEET: &str = "Sheet1";
