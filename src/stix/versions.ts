// When two texts are one version of an object (STIX 2.1 section 3.6).

import { isDeepStrictEqual } from 'node:util';
import { withoutBlanks } from './check.js';
import { type StixObject, stringsOf } from './object.js';
import { timestamp } from './schemas/common.js';
import { customSchema } from './schemas/meta.js';
import { isStixType, stixSchemas } from './schemas/objects.js';
import { isTimestamp, timestampKey } from './timestamp.js';

/** Lists whose order says nothing, and which platforms send in any. */
const SETS = ['object_refs', 'object_marking_refs'];

/** The properties in which two objects differ in more than spelling. None means that they are one version. */
export function differences(a: StixObject, b: StixObject): string[] {
  const [first, second] = [plainForm(a), plainForm(b)];
  return [...new Set([...first.keys(), ...second.keys()])].filter(
    (name) => !isDeepStrictEqual(first.get(name), second.get(name)),
  );
}

/** With every default spelled out, nothing blank, and one spelling for an instant. */
function plainForm(object: StixObject): Map<string, unknown> {
  const properties = new Map<string, unknown>(
    Object.entries({
      spec_version: '2.1',
      revoked: false,
      defanged: false,
      lang: 'en',
      ...(object.type === 'sighting' && { summary: false }),
      ...(object.pattern_type === 'stix' && { pattern_version: '2.1' }),
      ...(withoutBlanks(object) as StixObject),
    }),
  );
  const { shape } = isStixType(object.type) ? stixSchemas[object.type] : customSchema;
  for (const [name, schema] of Object.entries(shape)) {
    const value = properties.get(name);
    if (SETS.includes(name) && value) properties.set(name, [...new Set(stringsOf(value))].sort());
    else if (isTimestamp(value) && (schema === timestamp || schema.def.innerType === timestamp))
      properties.set(name, timestampKey(String(value)));
  }
  return properties;
}
