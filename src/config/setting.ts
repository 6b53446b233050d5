import type { z } from 'zod';

/** One setting. Its key `x-y` is the flag `--x-y`, the variable `BRIDGE_X_Y` and the key in the YAML file. */
export interface Setting<Value = unknown> {
  description: string;
  /** Takes text, or from the file lists and maps of text. Gets undefined when there is no value and no default. */
  schema: z.ZodType<Value>;
  /** As a user would write it. */
  default?: string;
  /** The word for the flag's value, such as `DURATION`. Without one the flag is a switch, with a `--no-` form. */
  placeholder?: string;
  /**
   * `secret` and `structure` have no flag, and the variable of a `structure` holds YAML or JSON.
   * A `path` in the file is relative to the file.
   */
  kind?: 'secret' | 'structure' | 'path';
}

export type SettingTable = Record<string, Setting>;

export type ValuesOf<Table extends SettingTable> = { [Key in keyof Table]: z.output<Table[Key]['schema']> };

export function variableOf(key: string): string {
  return `BRIDGE_${key.toUpperCase().replaceAll('-', '_')}`;
}
