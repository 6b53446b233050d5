import { dirname, resolve } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import type { z } from 'zod';
import { UserError } from '../errors/user-error.js';
import { isJsonObject } from '../stix/object.js';
import type { KeptSettings } from '../store/kept-settings.js';
import { parseYaml, readYamlFile } from './file.js';
import { knownKeys } from './parsers.js';
import { type Setting, variableOf } from './setting.js';
import { KEPT_KEYS, SETTINGS, type Settings } from './table.js';

export interface SettingSources {
  /** By key, `config` among them. */
  flags: Readonly<Record<string, string | undefined>>;
  variables: Readonly<Record<string, string | undefined>>;
}

/** Kubernetes and Docker give every container `BRIDGE_PORT=tcp://...` when a service is named "bridge". */
const SERVICE_LINK = /^(tcp|udp|sctp):\/\//;

const ENTRIES: [string, Setting][] = Object.entries(SETTINGS);

/** A flag beats a variable, which beats the file, which beats the default. Throws with every mistake at once. */
export function resolveSettings({ flags, variables: environment }: SettingSources): Settings {
  const variables = Object.fromEntries(
    Object.entries(environment).filter(
      ([name, value]) => !(name.endsWith('_PORT') && SERVICE_LINK.test(value ?? '')),
    ),
  );
  const file = flags.config ?? (variables.BRIDGE_CONFIG || undefined);
  const mistakes = mistypedVariables(variables);

  function parse<Value>(schema: z.ZodType<Value>, given: unknown, source: string): Value | undefined {
    const result = schema.safeParse(given);
    for (const { path, message } of result.error?.issues ?? []) {
      mistakes.push(`${[source, ...path.map(String)].join('.')}: ${message}`);
    }
    return result.data;
  }

  const written =
    file === undefined ? {} : entriesOf(file, (message) => mistakes.push(`${file}: ${message}`));

  const path = file === undefined ? null : resolve(file);
  const kept: KeptSettings = {};

  /** A setting as it was written, and where. */
  function find(
    key: string,
    { kind }: Setting,
  ): { text: unknown; source: string; inFile?: true } | undefined {
    if (flags[key] !== undefined) return { text: flags[key], source: `--${key}` };
    const name = variableOf(key);
    const variable = variables[name];
    if (variable) return { text: kind === 'structure' ? parseYaml(variable, name) : variable, source: name };
    return written[key] === undefined
      ? undefined
      : { text: written[key], source: `${file}: ${key}`, inFile: true };
  }

  function valueFor(key: string, setting: Setting): unknown {
    const found = find(key, setting);
    if (!found) return parse(setting.schema, setting.default, key);
    const value = parse(setting.schema, found.text, found.source);
    const home = found.inFile ? path : null;
    const located =
      setting.kind === 'path' && typeof value === 'string' && resolve(home ? dirname(home) : '', value);
    if (KEPT_KEYS.some((each) => each === key)) kept[key] = { written: located || found.text, file: home };
    return (home && located) || value;
  }

  const values = Object.fromEntries(ENTRIES.map(([key, setting]) => [key, valueFor(key, setting)]));
  if (mistakes.length > 0) throw new UserError(mistakes.join('\n'), 'invalid');
  return { ...values, given: { file: path, kept } } as Settings;
}

function entriesOf(file: string, complain: (message: string) => void): Record<string, unknown> {
  const content = readYamlFile(file);
  if (isJsonObject(content)) return knownKeys(content, Object.keys(SETTINGS), complain);
  if (content !== '') complain('expected a map of keys and values, such as "port: 8421"');
  return {};
}

/** Other programs set `BRIDGE_*` variables too, so only a near miss is taken for a mistake. */
function mistypedVariables(variables: SettingSources['variables']): string[] {
  const known = ['BRIDGE_CONFIG', ...ENTRIES.map(([key]) => variableOf(key))];
  return Object.keys(variables)
    .filter((name) => name.startsWith('BRIDGE_') && !known.includes(name))
    .map((name) => ({ name, nearest: closest(name, known) }))
    .filter(({ name, nearest }) => distance(name, nearest) <= (name.length > 16 ? 2 : 1))
    .map(({ name, nearest }) => `${name}: unknown variable; did you mean ${nearest}?`);
}
