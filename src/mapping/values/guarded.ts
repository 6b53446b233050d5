import type { StixObject } from '../../stix/object.js';
import type { ObjectPath, Pattern, Test } from '../../stix/pattern/syntax.js';
import { termsIn } from '../../stix/pattern/terms.js';
import type { Guards } from '../../values/guards.js';
import { valueKey } from '../../values/key.js';
import { isSuppressible } from '../../values/standing.js';
import { readTyped } from '../../values/typed.js';
import type { Mappings } from '../tables/mappings.js';
import { namedValues } from './named.js';
import { findAt, patternOf } from './stix-values.js';
import type { TypedValue } from './value.js';
import { patternOfValue } from './value.js';

const ONE_COMPARISON = /^\[\S+ = '[^']*'\]$/;
const HOST_TYPES = [
  'ipv4-addr',
  'ipv6-addr',
  'domain-name',
  'url',
  'email-addr',
  'email-message',
  'network-traffic',
];
const ONLY_WILDCARDS = { LIKE: /^[%_]*%[%_]*$/, MATCHES: /^\^?(?:\.[*+]?)?\$?$/ };
const SHORTEST_LITERAL = 4;

export interface Flag {
  readonly value: string;
  readonly action: 'guard' | 'warn';
  readonly reason: string;
}

/**
 * What the guards and warninglists say of an object that puts these values forward. A consumer may block any value
 * that it finds in a pattern, so those in an AND count too, and those that the bridge cannot read.
 */
export function flagsOn(
  mappings: Mappings,
  guards: Guards,
  object: StixObject,
  values: readonly TypedValue[],
): Flag[] {
  const isPlain =
    object.type !== 'indicator' || (values.length === 1 && ONE_COMPARISON.test(String(object.pattern)));
  const pattern = isPlain ? undefined : patternOf(object);
  const named = pattern ? namedValues(mappings, object).filter(({ role }) => isSuppressible(role)) : values;
  const flags = new Map<string, Flag>();
  for (const { key, value } of named) {
    const found = guards.examine(key);
    if (found) flags.set(key, { value, ...found });
  }
  if (!pattern) return [...flags.values()];
  for (const { path, constant, negated } of termsIn(pattern)) {
    if (negated || !isHostPath(path) || findAt(mappings, path, constant).length > 0) continue;
    const reason = guardOnText(guards, constant.text);
    const key = valueKey(constant.text);
    if (reason && !flags.has(key)) flags.set(key, { value: constant.text, action: 'guard', reason });
  }
  if (isOpenEnded(guards, pattern))
    flags.set('', { value: String(object.pattern), action: 'guard', reason: 'it matches almost anything' });
  return [...flags.values()];
}

/** A pattern of these values and no others. */
export function patternOfAny(mappings: Mappings, values: readonly TypedValue[]): string {
  return values.map((value) => patternOfValue(mappings, value)).join(' OR ');
}

function isHostPath({ objectType, steps }: ObjectPath): boolean {
  return steps.at(-1) === 'value' && HOST_TYPES.includes(objectType);
}

/** For what is no value of its type, and that a consumer may still act on: `com`, `*.microsoft.com`, `8.8.8.*`. */
function guardOnText(guards: Guards, text: string): string | undefined {
  const bare = text.replace(/^(?:[a-z*%]{1,5}:\/\/)?[*%.]*@?|[*%./]{1,9}$/gi, '');
  const values = readTyped(asBlock(bare)).flatMap(({ value }) => value ?? []);
  if (values.length > 0) return values.map((value) => guards.on(valueKey(value))).find(Boolean);
  if (guards.isExcepted(valueKey(text))) return undefined;
  const isVague = /^(?:[a-z]*|[\d.*%/ -]*|[\da-f:*%/]*)$/i.test(bare);
  return isVague ? 'it stands for more than one host' : undefined;
}

/** The first two or three bytes of an address stand for a block: `192.168` is `192.168.0.0/16`. */
function asBlock(text: string): string {
  if (/^\d+\.\d+$/.test(text)) return `${text}.0.0/16`;
  return /^\d+\.\d+\.\d+$/.test(text) ? `${text}.0/24` : text;
}

/** Whether a pattern holds of nearly everything, as `!=` and `MATCHES '.*'` do. */
function isOpenEnded(guards: Guards, node: Pattern | Test): boolean {
  const isOpen = (operand: Pattern | Test): boolean => isOpenEnded(guards, operand);
  if ('operands' in node)
    return node.kind === 'or' ? [...node.operands].some(isOpen) : [...node.operands].every(isOpen);
  if (node.kind === 'observation') return isOpen(node.test);
  if (node.kind === 'qualified') return isOpen(node.operand);
  if (node.kind !== 'comparison') return node.kind === 'exists' || node.negated;
  if (node.negated !== (node.operator === '!=') || /^[<>]/.test(node.operator)) return true;
  if (node.operator !== 'LIKE' && node.operator !== 'MATCHES') return false;
  // The expression is never run: a partner's could take for ever. Its literal text says enough.
  const { text } = node.value;
  if (!isHostPath(node.path)) return ONLY_WILDCARDS[node.operator].test(text);
  const literals =
    node.operator === 'LIKE'
      ? text.split(/[%_]/)
      : text
          .replace(/\\([./-])/g, '$1')
          .replace(/\\\w|\[[^[\]]*\]|\{[\d,]*\}|\.[*+?]/g, ' ')
          .split(/[^\w./:@-]/);
  return literals.every((literal) => {
    const bare = literal.replace(/^(?:https?|www)\b|^:?\/\//, '');
    return (
      bare.replace(/\W/g, '').length < SHORTEST_LITERAL ||
      (guardOnText(guards, bare.replace(/^:\/\//, '')) !== undefined && bare.includes('.'))
    );
  });
}
