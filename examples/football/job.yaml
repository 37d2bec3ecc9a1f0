# Loads player.csv and games.csv, from Spring Batch's football sample, and sums up each player's years.
# It runs with `tranche run` beside those files, and with `kubectl apply` where a claim named inbox holds them.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: football
spec:
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists players (
            player_id text primary key, last_name text not null, first_name text not null,
            position text, birth_year int, debut_year int
          );
          create table if not exists games (
            player_id text not null, year int not null, team text, week int, opponent text,
            completes int, attempts int, passing_yards int, passing_td int, interceptions int,
            rushes int, rush_yards int, receptions int, reception_yards int, total_td int
          );

    - name: players
      reader:
        file:
          path: player.csv
          delimited:
            names: [player_id, last_name, first_name, position, birth_year, debut_year]
      writers:
        - postgres: {table: players}

    - name: games
      reader:
        file:
          path: games.csv
          delimited:
            names: [player_id, year, team, week, opponent, completes, attempts, passing_yards, passing_td,
                    interceptions, rushes, rush_yards, receptions, reception_yards, total_td]
      writers:
        - postgres: {table: games}

    - name: summarize
      sql:
        query: |
          create table player_years as
          select player_id, year, count(*) as games, sum(passing_yards) as passing_yards,
            sum(rush_yards) as rush_yards, sum(reception_yards) as reception_yards, sum(total_td) as total_td
          from games join players using (player_id)
          group by player_id, year

  pod:
    volumes: [{name: data, persistentVolumeClaim: {claimName: inbox}}]
    volumeMounts: [{name: data, mountPath: /data}]
