//! Each namespace's role and schema.

use serde::Deserialize;
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, Executor};
use uuid::Uuid;

use crate::{Endpoint, Repository, Result};

const LOGIN: &str = "select json_build_object('role', role, 'password', password) from namespaces where name = $1";

#[derive(Deserialize)]
struct Login {
    role: String,
    password: String,
}

impl Repository {
    /// Gives a namespace its role and the schema of the same name, if it lacks them, and returns that role's endpoint.
    pub async fn provision(&self, namespace: &str) -> Result<Endpoint> {
        let database: String = self.fetch_one("select to_json(current_database())", &[]).await?.unwrap_or_default();
        let password = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let sql = "insert into namespaces values ($1, $2, $3) on conflict (name) do update set name = excluded.name
            returning json_build_object('role', role, 'password', password)";
        let arguments = [Some(namespace), Some(&*role_name(&database, namespace)), Some(&*password)];
        let Login { role, password } = self.fetch(sql, &arguments).await?.remove(0);

        let endpoint = self.endpoint().with_login(&role, &password)?;
        if self.is_provisioned(&role, &endpoint).await? {
            return Ok(endpoint);
        }

        // Both are made of hex digits, and DDL takes no bound arguments. A role that exists gets its password again,
        // since it may have changed that itself, or the records may have been restored to another server.
        // The grantee is named, as the keyword `current_user` there crashes some builds of Supabase.
        let script = format!(
            "lock table namespaces in exclusive mode;
            do $$ begin
                if to_regrole('{role}') is null then
                    create role {role} login password '{password}';
                else
                    alter role {role} login password '{password}';
                end if;
                execute format('grant connect, temporary on database %I to {role}', current_database());
                if to_regnamespace('{role}') is null then
                    execute format('grant {role} to %I', current_user);
                    create schema {role} authorization {role};
                    execute format('revoke {role} from %I', current_user);
                end if;
            end $$; commit"
        );
        let mut connection = self.begin().await?;
        Endpoint::within(crate::client::DEADLINE, connection.execute(AssertSqlSafe(script))).await?;
        Ok(endpoint)
    }

    /// Whether the role has all that it needs, so that it can be left alone. Altering it takes a right that an upgrade
    /// to PostgreSQL 16 takes away, and a new salt stalls a PgBouncer that has cached the old one.
    async fn is_provisioned(&self, role: &str, login: &Endpoint) -> Result<bool> {
        let sql = "select to_json(rolcanlogin and to_regnamespace($1) is not null
                and has_database_privilege(oid, current_database(), 'connect')
                and has_database_privilege(oid, current_database(), 'temporary'))
            from pg_roles where rolname = $1";
        if self.fetch_one(sql, &[Some(role)]).await? != Some(true) {
            return Ok(false);
        }
        // Only a superuser can see the stored password. PgBouncer calls a wrong one a protocol violation.
        let is_wrong_password = |code: &str| matches!(code, "28P01" | "08P01");
        Ok(match login.connect().await {
            Ok(_) => true,
            Err(error) => !error.as_database_error().and_then(|it| it.code()).is_some_and(|it| is_wrong_password(&it)),
        })
    }

    /// Where a namespace's steps write when their job has no connection: its own schema if an operator has made one,
    /// and otherwise the repository's database as the present login sees it.
    pub async fn default_target(&self, namespace: &str) -> Result<Endpoint> {
        let is_owner = self.fetch_one("select to_json(has_table_privilege('namespaces', 'select'))", &[]).await?;
        match if is_owner == Some(true) { self.fetch_one(LOGIN, &[Some(namespace)]).await? } else { None } {
            Some(Login { role, password }) => self.endpoint().with_login(&role, &password),
            None => Ok(self.endpoint().clone()),
        }
    }

    /// The repository as a namespace's role sees it, if this is that role's login. No other login is ever tried, and a
    /// server that asks for no password lets no wrong one in.
    pub async fn as_namespace(&self, namespace: &str, role: &str, password: &str) -> Result<Option<Self>> {
        // Digests are compared, so that the time it takes tells nothing of the password.
        let is_given = |own: &Login| own.role == role && Sha256::digest(&own.password) == Sha256::digest(password);
        let login = self.fetch_one(LOGIN, &[Some(namespace)]).await?.filter(is_given);
        login.map(|own| self.with_login(&own.role, &own.password)).transpose()
    }

    /// The namespace whose role is logged in, if one is.
    pub async fn own_namespace(&self) -> Result<Option<String>> {
        self.fetch_one("select to_json(own_namespace())", &[]).await
    }
}

/// Roles belong to the whole server and their names are visible to all, so the name is a hash.
fn role_name(database: &str, namespace: &str) -> String {
    format!("tranche_{}", hex::encode(&Sha256::digest(format!("{database}/{namespace}"))[..12]))
}
