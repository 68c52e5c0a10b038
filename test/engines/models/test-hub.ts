import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export const HUB_MODEL = "owner/tiny";

/** A model hub on loopback that holds one model. */
export class TestHub {
  readonly files: Map<string, Uint8Array>;
  readonly downloads: string[] = [];
  commit = "a".repeat(40);
  token: string | null = null;
  /** This file's download breaks off halfway. */
  broken: string | null = null;
  private readonly server = createServer((request, response) => this.answer(request, response));

  constructor(files: Map<string, Uint8Array>) {
    this.files = files;
  }

  async listen(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private answer(request: IncomingMessage, response: ServerResponse): void {
    const [path = ""] = (request.url ?? "").split("?");
    const json = (status: number, body: unknown): void => {
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    };
    if (this.token && request.headers.authorization !== `Bearer ${this.token}`) {
      json(401, { error: "Unauthorized" });
    } else if (path === `/api/models/${HUB_MODEL}/revision/main`) {
      json(200, { id: HUB_MODEL, sha: this.commit });
    } else if (path === `/api/models/${HUB_MODEL}/tree/${this.commit}`) {
      json(200, this.listing(request.url?.includes("recursive=true") ?? false));
    } else if (path.startsWith(`/${HUB_MODEL}/resolve/${this.commit}/`)) {
      this.send(path.split(`/${this.commit}/`)[1] ?? "", response);
    } else {
      json(404, { error: "Not found" });
    }
  }

  private listing(isRecursive: boolean): unknown[] {
    const listed = [...this.files].filter(([path]) => isRecursive || !path.includes("/"));
    return listed.map(([path, bytes]) => {
      const oid = createHash("sha1").update(bytes).digest("hex");
      return { type: "file", path, oid, size: bytes.length };
    });
  }

  private send(name: string, response: ServerResponse): void {
    const bytes = this.files.get(name) ?? new Uint8Array();
    this.downloads.push(name);
    response.end(name === this.broken ? bytes.subarray(0, bytes.length / 2) : bytes);
  }
}
