// Runs statements as an app does, with each driver on its default settings.
// It reads {target, setup, statements: [{sql, values}]} from stdin, and prints each statement's rows.
import { json } from "node:stream/consumers";
import Database from "better-sqlite3";
import pg from "pg";

function runOnSqlite({ target, statements }) {
  const database = new Database(target);
  const results = statements.map(({ sql, values }) => {
    const statement = database.prepare(sql);
    if (statement.reader) return statement.all(values);
    statement.run(values);
    return [];
  });
  database.close();
  return results;
}

async function runOnPostgres({ target, setup, statements }) {
  const client = new pg.Client(target);
  await client.connect();
  await client.query(setup);
  const results = [];
  for (const { sql, values } of statements) {
    const names = [...new Set(sql.match(/(?<=:)\w+/g))];
    const numbered = sql.replace(/:(\w+)/g, (_, name) => `$${names.indexOf(name) + 1}`);
    const result = await client.query(numbered, names.map((name) => values[name]));
    results.push(result.rows);
  }
  await client.end();
  return results;
}

const job = await json(process.stdin);
const run = job.target.startsWith("postgresql:") ? runOnPostgres : runOnSqlite;
console.log(JSON.stringify(await run(job)));
