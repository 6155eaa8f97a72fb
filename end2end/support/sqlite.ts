// SQLite files, written and read by SQLite's own shell.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { findProgram } from "./process.ts";
import type { Server } from "./server.ts";

export class Sqlite {
  readonly path: string;

  constructor(server: Server, name: string) {
    this.path = join(server.folder, `${name}.db`);
  }

  /** A file that `statements` fill, saved as the connection `name`. */
  static async connected(server: Server, name: string, statements = ""): Promise<Sqlite> {
    const file = new Sqlite(server, name);
    if (statements) file.run(statements);
    await server.api.addConnection(name, `sqlite:${file.path}`);
    return file;
  }

  /** Gives each row as one line, with `|` between its values. */
  run(statements: string): string[] {
    const shell = findProgram(["sqlite3"], "Install it with the system's package manager.");
    const options = ["-batch", "-bail", "-cmd", ".timeout 20000", this.path];
    return execFileSync(shell, options, { input: statements, encoding: "utf8" }).split("\n").slice(0, -1);
  }

  /** Without Jobdeck's own. */
  tables(): string[] {
    return this.run(
      "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB '[^_]*' AND name NOT GLOB 'sqlite_*' ORDER BY 1",
    );
  }
}
