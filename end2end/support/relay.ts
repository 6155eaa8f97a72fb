// A network between browser and server that a test can break.

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export class Relay {
  /** The server's port, which is known only after the server has been told the relay's. */
  target = 0;
  #sockets = new Set<Socket>();
  #listener = createServer((browser) => {
    const server = connect(this.target, "127.0.0.1");
    this.#join(browser, server);
    this.#join(server, browser);
  });

  async listen(): Promise<string> {
    await once(this.#listener.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#listener.address() as AddressInfo).port}`;
  }

  /** Breaks every open connection. New ones work. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Every open connection stays open, and carries nothing more. */
  silence(): void {
    for (const socket of this.#sockets) socket.unpipe();
  }

  async close(): Promise<void> {
    this.cut();
    await once(this.#listener.close(), "close");
  }

  #join(from: Socket, to: Socket): void {
    this.#sockets.add(from);
    from.setNoDelay().pipe(to);
    from.on("error", () => to.destroy());
    from.on("close", () => {
      this.#sockets.delete(from);
      to.destroy();
    });
  }
}
