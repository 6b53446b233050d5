export const OBSERVABLE_TYPES = [
  'IP4',
  'IP6',
  'DOMAIN',
  'CIDR_BLOCK',
  'EMAIL_ADDRESS',
  'PHONE_NUMBER',
  'URL',
  'MD5',
  'SHA1',
  'SHA256',
  'REGISTRY_KEY',
  'SOFTWARE',
  'BITCOIN_ADDRESS',
  'X_ID',
] as const;
export type ObservableType = (typeof OBSERVABLE_TYPES)[number];

/** API 2.0's observable types, and the two that it treats as attributes. */
export type EntityType = ObservableType | 'CVE' | 'MALWARE';
export const ENTITY_TYPES: readonly EntityType[] = [...OBSERVABLE_TYPES, 'CVE', 'MALWARE'];

export interface Entity {
  readonly type: EntityType;
  readonly value: string;
}

export const entityKey = ({ type, value }: { type: string; value: string }): string => `${type}|${value}`;

/** One item for each type and value: the last, in the place of the first. */
export function distinct<T extends { type: string; value: string }>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [entityKey(item), item])).values()];
}

export const isObservable = <T extends Entity>(entity: T): entity is T & { type: ObservableType } =>
  entity.type !== 'CVE' && entity.type !== 'MALWARE';

/** The types that APIs 1.2 and 1.3 know. */
export const INDICATOR_ENTITY_TYPES = ENTITY_TYPES.filter(
  (type) => type !== 'PHONE_NUMBER' && type !== 'X_ID',
);

/** A type as APIs 1.2 and 1.3 spell it. */
export function indicatorType(type: EntityType): string {
  if (type === 'IP4' || type === 'IP6') return 'IP';
  return type === 'DOMAIN' ? 'URL' : type;
}

/** The types that a name from any version of the API stands for; none when it is unknown. */
export function typesNamed(name: string): EntityType[] {
  const wanted = name.toUpperCase().replace(/^IPV/, 'IP');
  return ENTITY_TYPES.filter((type) => type === wanted || indicatorType(type) === wanted);
}
