// A Worker never learns which address it dials, so this guard goes by what the URL says. A public
// name that points at a private address is left to Cloudflare, whose network holds none of ours.
import ipaddr from "ipaddr.js";
import pLimit from "p-limit";
import { AddressRefused, type AllowList, hostOf, type Outbound } from "../../functions/outbound.ts";

// Six calls of an invocation may await their headers. Slow webhooks must leave some to the stores.
const MAX_WAITING_CALLS = 4;

const PRIVATE_NAME = /^[^.]*$|\.(localhost|localdomain|local|internal|lan|home|corp|svc|arpa)$/;

function assertAllowed(allowList: AllowList, url: string): void {
  const host = hostOf(url).replace(/\.+$/, "");
  if (ipaddr.isValid(host)) allowList.assertReachable(host, host);
  else if (PRIVATE_NAME.test(host) && !allowList.allowsName(host)) {
    throw new AddressRefused(host, host);
  }
}

/** For one invocation. */
export function outboundByName(allowList: AllowList, send: typeof fetch = fetch): Outbound {
  const whenFree = pLimit(MAX_WAITING_CALLS);
  return {
    check: async (url) => assertAllowed(allowList, url),
    async fetch(url, init) {
      assertAllowed(allowList, url);
      return whenFree(() => send(url, { ...init, redirect: "manual" }));
    },
  };
}
