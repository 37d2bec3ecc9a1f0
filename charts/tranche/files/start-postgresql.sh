#!/bin/sh
# Starts the bundled PostgreSQL. It may be killed at any line, and is then run again from the top.
set -eu
trap 'exit 1' INT TERM

# A pod that was deleted by force may still be running, and PostgreSQL's own lock file cannot see
# into another container. Every process of the server inherits this lock.
exec 9> "$PGDATA.lock"
flock 9

# The data folder gets its name only when it is whole.
if [ ! -d "$PGDATA" ]; then
  rm -rf "$PGDATA.new"
  initdb --pgdata "$PGDATA.new" --username postgres --encoding UTF8 --locale C.UTF-8 --data-checksums \
    --auth-local peer --auth-host scram-sha-256 --no-instructions
  echo 'host all all all scram-sha-256' >> "$PGDATA.new/pg_hba.conf"
  postgres --single -D "$PGDATA.new" -c exit_on_error=on postgres > /dev/null <<END
CREATE ROLE tranche LOGIN CREATEROLE
CREATE DATABASE tranche OWNER tranche
REVOKE CONNECT ON DATABASE postgres, template1 FROM PUBLIC
END
  sync
  mv "$PGDATA.new" "$PGDATA"
  sync
fi

# With the lock held, these can only be left from a server that was killed.
rm -f "$PGDATA/postmaster.pid" "$PGHOST"/.s.PGSQL.*
# The kubelet may have made the volume writable by its group, which the server refuses.
chmod 700 "$PGDATA"

# Set at every start, so that the Secret is the truth. The superuser has no password, and so cannot
# log in over the network.
postgres --single -c exit_on_error=on -c log_min_error_statement=panic postgres > /dev/null <<END
ALTER ROLE tranche PASSWORD '$(printf %s "$TRANCHE_PASSWORD" | sed "s/'/''/g")'
END
unset TRANCHE_PASSWORD

exec postgres -c listen_addresses='*' -c unix_socket_directories="$PGHOST" "$@"
