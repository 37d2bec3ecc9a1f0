//! The journals of file readers, which say what each file held when a step read it.

use uuid::Uuid;

use crate::{Claim, Repository, Result};

impl Claim {
    /// Stores one page of a step's journal, in place of that page and all later ones.
    pub async fn store_journal(&self, step: &str, page: u32, entries: &[u8]) -> Result<bool> {
        let (page, entries) = (page.to_string(), hex::encode(entries));
        let call = "store_journal($1::uuid, $2, $3, $4::integer, decode($5, 'hex'))";
        self.write(call, &[Some(step), Some(&page), Some(&entries)]).await
    }
}

impl Repository {
    /// One page of a step's journal. A journal that has been stored has at least page 0.
    pub async fn journal(&self, instance: Uuid, step: &str, page: u32) -> Result<Option<Vec<u8>>> {
        #[derive(serde::Deserialize)]
        struct Bytes(#[serde(with = "hex")] Vec<u8>);

        let sql = "select to_json(encode(entries, 'hex')) from step_journals
            where (instance_id, step, page) = ($1::uuid, $2, $3::integer)";
        let (instance, page) = (instance.to_string(), page.to_string());
        Ok(self.fetch_one::<Bytes>(sql, &[Some(&instance), Some(step), Some(&page)]).await?.map(|bytes| bytes.0))
    }
}
