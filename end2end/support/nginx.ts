// A real nginx in front of the server.

import { spawn } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findProgram, terminate, until } from "./process.ts";
import type { Server } from "./server.ts";

/** Serves `server` at its public URL, and gives the function that stops nginx. */
export async function startNginx(server: Server, idleSeconds: number): Promise<() => Promise<void>> {
  const { port, pathname } = new URL(server.url);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const config = `
    daemon off;
    master_process off;
    pid nginx.pid;
    events {}
    http {
      access_log off;
      ${temporary.join(" ")}
      server {
        listen 127.0.0.1:${port};
        location ${pathname}/ {
          proxy_pass http://127.0.0.1:${server.port};
          proxy_http_version 1.1;
          proxy_set_header Host $http_host;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $http_connection;
          proxy_read_timeout ${idleSeconds}s;
          proxy_send_timeout ${idleSeconds}s;
        }
        location / { return 404; }
      }
    }`;
  const file = join(server.folder, "nginx.conf");
  await writeFile(file, config);
  const program = findProgram(["nginx"], "Install it with the system's package manager.");
  const nginx = spawn(program, ["-p", server.folder, "-c", file, "-e", "stderr"], { stdio: "inherit" });
  await until("nginx answers", async () => {
    if (nginx.exitCode !== null) throw new Error("nginx did not start.");
    return (await fetch(`${server.url}/healthz`).catch(() => undefined))?.ok ?? false;
  });
  return () => terminate(nginx);
}
