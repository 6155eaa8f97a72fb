// A throwaway PostgreSQL server that asks for a password.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram, freePort, terminate, until } from "./process.ts";

const DEBIAN_FOLDER = "/usr/lib/postgresql";
const NOBODY = 65_534;

export interface Postgres {
  port: number;
  /** As the user postgres, in the database postgres. */
  run: (statements: string) => string;
  stop: () => Promise<void>;
}

export async function startPostgres(password: string): Promise<Postgres> {
  const [cwd, port] = [await mkdtemp(join(tmpdir(), "jobdeck-postgres-")), await freePort()];
  await chmod(cwd, 0o777);
  await writeFile(join(cwd, "password"), password);
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const options = { cwd, env: { ...process.env, PGPASSWORD: password }, ...user };
  const fresh = ["-D", "data", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8"];
  execFileSync(program("initdb"), [...fresh, "--locale=C", "--no-sync"], options);
  const settings = ["-D", "data", "-h", "127.0.0.1", "-p", `${port}`, "-k", "", "-F"];
  const server = spawn(program("postgres"), settings, { ...options, stdio: "ignore" });
  const address = ["-h", "127.0.0.1", "-p", `${port}`, "-U", "postgres"];
  await until("PostgreSQL answers", async () => {
    if (server.exitCode !== null) throw new Error("PostgreSQL did not start.");
    return spawnSync(program("pg_isready"), address, options).status === 0;
  });
  return {
    port,
    run: (statements) => `${execFileSync(program("psql"), [...address, "-XAtc", statements], options)}`.trim(),
    stop: async () => {
      await terminate(server);
      await rm(cwd, { recursive: true, force: true });
    },
  };
}

/** Debian keeps the server's programs off PATH. */
function program(name: string): string {
  const version = existsSync(DEBIAN_FOLDER) ? readdirSync(DEBIAN_FOLDER).sort().at(-1) : undefined;
  return version ? join(DEBIAN_FOLDER, version, "bin", name) : findProgram([name], "Install PostgreSQL's server.");
}
