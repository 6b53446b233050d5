import type { Kind, ListFormat } from './format.js';
import { KINDS } from './format.js';
import { PROFILES, plainList } from './plain.js';
import { RPZ } from './rpz.js';
import { SURICATA_RULES, suricataDataset } from './suricata.js';
import { CSV } from './table.js';
import { ZEEK } from './zeek.js';

/** A list as its URL names it. */
export interface ListName {
  readonly file: string;
  readonly profile: string | undefined;
}

const kinds = Object.keys(KINDS) as Kind[];

/** Every list that a collection has. */
export const LISTS: readonly (ListName & { readonly format: ListFormat })[] = [
  ...Object.entries<ListFormat>({
    ...Object.fromEntries(kinds.map((kind) => [`${kind}.txt`, plainList(kind)])),
    'all.csv': CSV,
    'rpz.zone': RPZ,
    'zeek.intel': ZEEK,
    ...Object.fromEntries(kinds.map((kind) => [`suricata-${kind}.txt`, suricataDataset(kind)])),
    'suricata.rules': SURICATA_RULES,
  }).map(([file, format]) => ({ file, profile: undefined, format })),
  ...Object.entries(PROFILES).flatMap(([profile, { kinds, format }]) =>
    kinds.map((kind) => ({ file: `${kind}.txt`, profile, format: format(kind) })),
  ),
];

export const FILES = [...new Set(LISTS.map(({ file }) => file))];

export function formatOf({ file, profile }: ListName): ListFormat | undefined {
  return LISTS.find((list) => list.file === file && list.profile === profile)?.format;
}

export function describeList({ file, profile }: ListName): string {
  return profile ? `${file}?profile=${profile}` : file;
}
