import { hash } from 'node:crypto';
import type { Kind, ListFormat } from './format.js';
import { KINDS } from './format.js';
import { HARMLESS } from './plain.js';
import { webUrl } from './urls.js';

/** Suricata reads a line of up to 1,023 bytes, with its end. */
const LONGEST_LINE = 1022;

/** A dataset holds no blocks, and no comments. */
export function suricataDataset(kind: Kind): ListFormat {
  return {
    syntaxes: KINDS[kind],
    // A rule whose file of hashes is empty does not load.
    ...(/^(?:md5|sha)/.test(kind) && { placeholder: `${HARMLESS[kind]}\n` }),
    spell(value, syntax): string | undefined {
      if (syntax !== 'domain' && syntax !== 'url') return syntax.endsWith('cidr') ? undefined : value;
      const parts = syntax === 'url' ? webUrl(value) : undefined;
      const text = syntax === 'url' ? parts && (parts.scheme || 'http://') + parts.bare : value;
      const encoded = text && btoa(text);
      return encoded && encoded.length <= LONGEST_LINE ? encoded : undefined;
    },
  };
}

/** Each rule's protocol, the end of its message, its buffer or keyword, and the kind that it tests. New ones go last: a sid is a place here. */
const RULES = [
  ['dns', 'name in a DNS query', 'dns.query; to_lowercase', 'domain'],
  ['tls', 'name in TLS', 'tls.sni; to_lowercase', 'domain'],
  ['http', 'name in HTTP', 'http.host', 'domain'],
  ['http', 'URL sent to a proxy', 'http.uri.raw', 'url'],
  ['ip', 'destination', 'ip.dst', 'ip'],
  ['ip', 'source', 'ip.src', 'ip'],
  ['http', 'file by MD5', 'filemd5', 'md5'],
  ['http', 'file by SHA-1', 'filesha1', 'sha1'],
  ['http', 'file by SHA-256', 'filesha256', 'sha256'],
] as const;

/** Rules that use the datasets, which lie beside this file under their own names. */
export const SURICATA_RULES: ListFormat = {
  syntaxes: [],
  spell: () => undefined,
  head({ id, alias }): string {
    // Another collection's rules may be loaded too, and need sids and dataset names of their own.
    const mark = hash('sha256', id).slice(0, 5);
    const firstSid = 1_900_000_000 + Number.parseInt(mark, 16) * 100;
    return RULES.map(([protocol, what, keyword, kind], at) => {
      const file = `suricata-${kind}.txt`;
      const type = kind === 'ip' ? 'ip' : 'string';
      const test = keyword.startsWith('file')
        ? `${keyword}:${file}`
        : `${keyword}; dataset:isset,bridge-${mark}-${kind},type ${type},load ${file},memcap 512mb,hashsize 65536`;
      return `alert ${protocol} any any -> any any (msg:"enclave-bridge ${alias.replace(/[^\w.-]/g, '_')}: listed ${what}"; ${test}; sid:${firstSid + at}; rev:1;)\n`;
    }).join('');
  },
};
