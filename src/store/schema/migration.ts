export type Dialect = 'sqlite' | 'postgres';

/** The words of a table definition that differ between the databases. */
export interface SchemaWords {
  /** 64 bits. */
  integer: string;
  /** Compared by code point. */
  text: string;
  /** An integer primary key that the database assigns, and never reuses. */
  serialKey: string;
  /** Follows the definition of a table with small rows, to store them in primary key order. */
  clustered: string;
}

export interface Migration {
  name: string;
  statements(words: SchemaWords, dialect: Dialect): string[];
}
