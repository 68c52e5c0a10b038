/** The headers of W3C Trace Context. Rollyard adds no spans, so it passes them on unchanged. */
export interface Trace {
  traceparent: string;
  tracestate?: string;
}

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;
const TRACESTATE = /^[\x20-\x7e]{1,512}$/;

/** Null if there is none. The standard has a malformed one ignored, not refused. */
export function traceOf(headers: Headers): Trace | null {
  const traceparent = headers.get("traceparent") ?? "";
  if (!TRACEPARENT.test(traceparent)) return null;
  const tracestate = headers.get("tracestate") ?? "";
  return TRACESTATE.test(tracestate) ? { traceparent, tracestate } : { traceparent };
}
