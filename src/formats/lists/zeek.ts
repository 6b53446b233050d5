import type { Syntax } from '../../values/syntaxes.js';
import type { ListFormat, ListOrigin } from './format.js';
import { webUrl } from './urls.js';

const TYPES: Partial<Record<Syntax, string>> = {
  ipv4: 'ADDR',
  ipv6: 'ADDR',
  'ipv4-cidr': 'SUBNET',
  'ipv6-cidr': 'SUBNET',
  domain: 'DOMAIN',
  url: 'URL',
  email: 'EMAIL',
  md5: 'FILE_HASH',
  sha1: 'FILE_HASH',
  sha256: 'FILE_HASH',
};

/** Zeek removes an item by its source, which must therefore outlast a change of alias. */
const sourceOf = ({ id }: ListOrigin): string => `enclave-bridge/${id}`;

export const ZEEK: ListFormat = {
  syntaxes: Object.keys(TYPES) as Syntax[],
  head: () => '#fields\tindicator\tindicator_type\tmeta.source\tmeta.desc\tmeta.remove\n',
  spell(value, syntax): string | undefined {
    const text = syntax === 'url' ? webUrl(value)?.bare : value;
    // A backslash would begin an escape, and `#` a comment.
    return text && !/^#|[^!-~]|\\/.test(text) ? `${text}\tIntel::${TYPES[syntax]}` : undefined;
  },
  line: (item, { confidence }, origin) =>
    `${item}\t${sourceOf(origin)}\t${confidence === null ? '-' : `confidence ${confidence}`}\tF\n`,
  removal: (item, origin) => `${item}\t${sourceOf(origin)}\t-\tT\n`,
};
