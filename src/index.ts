// The package's public interface. Every name here must keep working in later releases.

export { loadMappings } from './mapping/tables/load.js';
export type { Mappings, Severity } from './mapping/tables/mappings.js';
export { MappingError } from './mapping/tables/table-file.js';
export { reportProperties, submissionFields } from './mapping/values/report-fields.js';
export { severityOf } from './mapping/values/severity.js';
export { valuesOfObject } from './mapping/values/stix-values.js';
export {
  patternOfValue,
  readUpstreamValue,
  type TypedValue,
  type UpstreamValue,
} from './mapping/values/value.js';
export { checkObject, type Verdict } from './stix/check.js';
export type { StixObject } from './stix/object.js';
export { parsePattern } from './stix/pattern/parse.js';
export { printPattern } from './stix/pattern/print.js';
export type { Constant, ObjectPath, Pattern, Qualifier, Test } from './stix/pattern/syntax.js';
export { PatternError } from './stix/pattern/tokens.js';
export { type Stix, type StixType, stixSchemas } from './stix/schemas/objects.js';
export { valueKey } from './values/key.js';
