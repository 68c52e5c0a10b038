// A system-call filter for bubblewrap. Limits on memory and time hold for one process, so it
// forbids a second one, and memory that no process is charged for.
import { constants } from "node:os";

/** Numbers on [x64, arm64], from asm/unistd_64.h and asm-generic/unistd.h. */
const DENIED: Record<string, [number, number | null]> = {
  fork: [57, null],
  vfork: [58, null],
  shmget: [29, 194],
  semget: [64, 190],
  msgget: [68, 186],
  mq_open: [240, 180],
  memfd_create: [319, 279],
  memfd_secret: [447, 447],
  // A network namespace does not cover every family: vsock reaches a virtual machine's host.
  socket: [41, 198],
  // It could undo --die-with-parent.
  prctl: [157, 167],
  // Large parts of the kernel that no solution needs.
  unshare: [272, 97],
  ptrace: [101, 117],
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  perf_event_open: [298, 241],
  bpf: [321, 280],
  userfaultfd: [323, 282],
  io_uring_setup: [425, 425],
};
const ARCHITECTURES: Record<string, { column: 0 | 1; audit: number; clone: number }> = {
  x64: { column: 0, audit: 0xc000003e, clone: 56 },
  arm64: { column: 1, audit: 0xc00000b7, clone: 220 },
};
const CLONE3 = 435;
const CLONE_THREAD = 0x10000;
const FIRST_X32_CALL = 0x40000000;

/** Classic BPF: an opcode, how far to jump if true and if false, and an operand. */
type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];
const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const OFFSETS = { call: 0, architecture: 4, firstArgument: 16 };
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000];

function refuse(errno: "EPERM" | "ENOSYS"): Instruction {
  return [RETURN, 0, 0, 0x00050000 + constants.errno[errno]];
}

/** Null on a processor whose call numbers are not listed here. */
export function seccompFilter(): Buffer | null {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return null;
  const denied = Object.values(DENIED).flatMap((numbers) => numbers[architecture.column] ?? []);
  const program: Instruction[] = [
    [LOAD, 0, 0, OFFSETS.architecture],
    [IF_EQUAL, 1, 0, architecture.audit],
    refuse("ENOSYS"),
    [LOAD, 0, 0, OFFSETS.call],
    [IF_AT_LEAST, 0, 1, FIRST_X32_CALL],
    refuse("ENOSYS"),
    // Its flags are out of a filter's reach. On ENOSYS the C library uses clone.
    [IF_EQUAL, 0, 1, CLONE3],
    refuse("ENOSYS"),
    ...denied.flatMap((call): Instruction[] => [[IF_EQUAL, 0, 1, call], refuse("EPERM")]),
    [IF_EQUAL, 0, 3, architecture.clone],
    [LOAD, 0, 0, OFFSETS.firstArgument],
    [IF_ANY_BIT, 1, 0, CLONE_THREAD],
    refuse("EPERM"),
    ALLOW,
  ];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.writeUInt8(ifTrue, index * 8 + 2);
    bytes.writeUInt8(ifFalse, index * 8 + 3);
    bytes.writeUInt32LE(operand, index * 8 + 4);
  }
  return bytes;
}
