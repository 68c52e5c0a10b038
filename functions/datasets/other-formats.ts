// Files that people send in place of JSON Lines, told by their first line.

const CONVERT = 'Convert it to JSON Lines: one object, such as {"prompt": "2+2?"}, on each line.';

/** Each pattern is tried in turn on the line's first bytes, read as one character each. */
const FORMATS: [RegExp, string][] = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: gzip begins with one
  [/^\x1f\x8b/, 'is gzipped. Send it with the header "Content-Encoding: gzip", or unpack it.'],
  [/^PAR1/, `is Parquet. ${CONVERT}`],
  // biome-ignore lint/suspicious/noControlCharactersInRegex: as zip does
  [/^PK\x03\x04/, `is a zip archive or a spreadsheet. ${CONVERT}`],
  [/^(\xff\xfe|\xfe\xff|.?\0)/, "is not in UTF-8. Save it as JSON Lines in UTF-8."],
  [/^version https:\/\/git-lfs/, "is a Git LFS pointer. Fetch the real one with git lfs pull."],
  [/^\s*\[/, "is a JSON array. Put each object on a line of its own: jq -c '.[]' does."],
  [/^\s*\{\s*$/, "spreads an object over several lines. Put each on one: jq -c . does."],
  [/^\s*[^\s{][^{]*[,;\t]/, `looks like CSV or TSV. ${CONVERT}`],
];

const BYTES_EXAMINED = 256;
const UTF8_BYTE_ORDER_MARK = /^\xef\xbb\xbf/;

/** What the file is instead, and what to do about it; null if it may be JSON Lines. */
export function describeOtherFormat(firstLine: Uint8Array): string | null {
  const start = String.fromCharCode(...firstLine.subarray(0, BYTES_EXAMINED));
  const text = start.replace(UTF8_BYTE_ORDER_MARK, "");
  const found = FORMATS.find(([pattern]) => pattern.test(text));
  return found ? `The file ${found[1]}` : null;
}
