import type { Syntax } from '../../values/syntaxes.js';

/** A value with what is known of it. Only a `detailed` format is given more than the first three. */
export interface ValueRecord {
  readonly value: string;
  readonly type: string;
  readonly confidence: number | null;
  readonly [detail: string]: unknown;
}

/** The collection that a list is of. */
export interface ListOrigin {
  readonly id: string;
  readonly alias: string;
}

/** Some lines with a frame of their own, which is left out when there are none. */
export interface Section {
  readonly syntaxes: readonly Syntax[];
  open(origin: ListOrigin): string;
  readonly close: string;
}

/** How one consumer wants a list. `test/lists/formats.test.ts` holds the contract. */
export interface ListFormat {
  readonly mediaType?: string;
  /** The values that belong in it. Default: all. */
  readonly syntaxes?: readonly Syntax[];
  /** The consumer's spelling of exactly this value, or undefined if it has none. Values that are spelled alike are one. */
  spell(value: string, syntax: Syntax): string | undefined;
  /** Default: the spelling on a line. */
  line?(spelling: string, record: ValueRecord, origin: ListOrigin): string;
  head?(origin: ListOrigin, serial: number): string;
  readonly sections?: readonly Section[];
  /** Stands in for no lines, where the consumer would keep its old list. */
  readonly placeholder?: string;
  /** Where the consumer keeps what is merely absent. */
  removal?(spelling: string, origin: ListOrigin): string;
  /** Its head needs a serial that rises with every change. */
  readonly hasSerial?: boolean;
  /** It cannot take an address or a block inside another block. */
  readonly disjoint?: boolean;
  readonly detailed?: boolean;
}

const IPV4: readonly Syntax[] = ['ipv4', 'ipv4-cidr'];
const IPV6: readonly Syntax[] = ['ipv6', 'ipv6-cidr'];

/** The syntaxes in the list of each kind. */
export const KINDS = {
  ip: [...IPV4, ...IPV6],
  ipv4: IPV4,
  ipv6: IPV6,
  domain: ['domain'],
  url: ['url'],
  md5: ['md5'],
  sha1: ['sha1'],
  sha256: ['sha256'],
} satisfies Record<string, readonly Syntax[]>;
export type Kind = keyof typeof KINDS;

export function lineOf(
  format: ListFormat,
  spelling: string,
  record: ValueRecord,
  origin: ListOrigin,
): string {
  return format.line?.(spelling, record, origin) ?? `${spelling}\n`;
}
