"""What it takes to find a fault's cause, once the servers have gone."""

import shutil

import psycopg

_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


def keep(soak, faults, folder):
    for name, lines in (("faults", faults), ("events", soak.ledger.events)):
        (folder / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
    for node in soak.server.nodes:
        (folder / f"server-{node.url.rpartition(':')[2]}.log").write_text(node.log, encoding="utf-8")
    if soak.kind == "serve":
        shutil.copytree(soak.server.data_dir, folder / "data")
    else:
        _copy_tables(soak.server.postgres_url, folder / "data")


def _copy_tables(url, folder):
    folder.mkdir()
    with psycopg.connect(url) as database:
        for (table,) in database.execute(_TABLES).fetchall():
            with (
                database.cursor().copy(f'COPY "{table}" TO STDOUT (FORMAT csv, HEADER)') as rows,
                (folder / f"{table}.csv").open("wb") as file,
            ):
                file.writelines(rows)
