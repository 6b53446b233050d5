import { quote } from './table.js';

/** The headers that each field goes by, in their plain form, the most telling first. */
const HEADERS = {
  value: 'indicatorvalue iocvalue observablevalue indicator ioc observable value entity indicators iocs',
  type: 'indicatortype ioctype observabletype entitytype type',
  score: `severitylevel severity priorityscore maliciousscore threatlevel risklevel riskscore threatscore scorevalue
    score verdict risk rating priority level confidence confidencelevel confidencescore abuseconfidencescore`,
  'first-seen': 'firstseen firstseenutc firstseenat firstobserved dateadded added created createdat',
  'last-seen': `lastseen lastseenutc lastseenat lastobserved lastonline lastreportedat updated updatedat lastupdated
    modified date timestamp`,
  'valid-from': 'validfrom',
  'valid-until': 'validuntil validto expires expiresat expiry expiration expirationdate',
  description: 'description comment comments note notes details',
  malware: 'malwareprintable malwarefamily malwarename malware family signature',
  actor: 'threatactor actor adversary',
  cve: 'cve cveid',
  'to-ids': 'toids',
} as const;

export type Field = keyof typeof HEADERS;
export const FIELDS = Object.keys(HEADERS) as Field[];
export const DATE_FIELDS = ['first-seen', 'last-seen', 'valid-from', 'valid-until'] as const;
/** The operator's own choice of header for a field. */
export type ChosenColumns = Partial<Record<Field, string>>;

/** Without a general column of values, every column that is named for a type holds some. */
const TYPED_HEADER =
  /^(?:ip(?:v?[46])?(?:addr|address)?|(?:dst|c2)ip|ipdst|ips|domains|urls|hashes|address|cidr|domain(?:name)?|host(?:name)?|fqdn|ur[il]|e?mail(?:address)?|(?:file)?hash|(?:md5|sha1|sha256)(?:hash)?)$/;

/** "First Seen (UTC)", "first_seen" and "firstSeen" are one header. */
export function plainHeader(header: string): string {
  return header
    .slice(0, 200)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\([^()]*\)|\[[^[\]]*\]|[^\p{L}\p{N}]/gu, '');
}

/** The positions of each field's columns. Only `value` can have several. */
export function matchColumns(headers: readonly string[], chosen: ChosenColumns): Record<Field, number[]> {
  const plain = headers.map(plainHeader);
  // A nested JSON member, "attributes.score", also goes by its own name.
  const own = headers.map((header) => plainHeader(header.slice(header.lastIndexOf('.') + 1)));
  const taken = Object.values(chosen).map(plainHeader);
  const positionsOf = (field: Field): number[] => {
    const choice = chosen[field];
    const several =
      field === 'value' && choice?.includes('+')
        ? choice.split('+').map((name) => plain.indexOf(plainHeader(name)))
        : [-1];
    if (!several.includes(-1)) return several;
    const names = choice === undefined ? HEADERS[field].split(/\s+/) : [plainHeader(choice)];
    const among = (forms: string[]): number[] =>
      names
        .filter((name) => choice !== undefined || !taken.includes(name))
        .map((name) => forms.indexOf(name))
        .filter((position) => position >= 0)
        .slice(0, 1);
    const typed = field === 'value' && choice === undefined;
    const byType = typed ? typedColumns(headers) : [];
    return [among(plain), byType, among(own)].find((found) => found.length > 0) ?? [];
  };
  return Object.fromEntries(FIELDS.map((field) => [field, positionsOf(field)])) as Record<Field, number[]>;
}

/** The columns that are named for a type of value. */
export const typedColumns = (headers: readonly string[]): number[] =>
  headers.flatMap((header, at) => (TYPED_HEADER.test(plainHeader(header)) ? [at] : []));

export const listHeaders = (headers: readonly string[]): string =>
  `Its columns are ${headers.slice(0, 30).map(quote).join(', ')}.`;
