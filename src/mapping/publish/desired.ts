import type { TlpLevel } from '../../stix/tlp.js';
import type { Mappings } from '../tables/mappings.js';

/** The collection that objects are derived for. */
export interface Outlet {
  readonly mappings: Mappings;
  readonly identityId: string;
  readonly enclaveId: string;
  /** Every enclave that the bridge knows, by id. `type` is in upper case. */
  readonly enclaves: ReadonlyMap<string, { readonly type: string; readonly defaultTlp: TlpLevel }>;
  /** Whether the bridge reads every enclave that its user may, and so knows all that hold a value. */
  readonly readsAll: boolean;
  readonly settings: {
    readonly defaultTlp: TlpLevel;
    readonly scoreSources: readonly string[] | null;
    readonly defaultSeverity: string | null;
    readonly showSources: boolean;
    readonly benign: boolean;
    readonly openctiScore: boolean;
  };
}

/** An object as it should be served, less its id and version. */
export interface Desired {
  readonly tlpRank: number;
  /** Taken when an id is issued, and kept for as long as that id lives. */
  readonly created: number;
  /** What cannot change under one id. When it does, the object is revoked and issued anew. */
  readonly basis?: string;
  readonly content: Readonly<Record<string, unknown>>;
}

/** Why a subject has no object. */
export type Absence = 'blocked' | 'benign' | 'unscored' | 'unmapped' | 'not-held';

/** A claim on a value, as the store's sightings have it. `type` and `value` are in the service's spelling. */
export interface Held {
  readonly tlpRank: number;
  readonly firstSeen: number;
  readonly lastSeen: number;
  readonly type: string;
  readonly value: string;
  /** The severity that its report's tag or the collection's default gives it: see `gradeOf`. */
  readonly grade: number;
  /** Whether it is named only as the host of a URL with a path. */
  readonly inUrl: boolean;
}
