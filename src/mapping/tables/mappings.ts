import type { ObjectPath } from '../../stix/pattern/syntax.js';
import type { TlpLevel } from '../../stix/tlp.js';
import type { Syntax } from '../../values/syntaxes.js';
import type { WellKnown } from '../../values/well-known.js';

/** The tables, checked and indexed. Plain data and maps, so it can be sent to a worker thread. */
export interface Mappings extends Tables {
  /** Changes when, and only when, the content of a table that pull publishes by does. */
  readonly digest: string;
  readonly typesByName: ReadonlyMap<string, ObservableType>;
  /** Keyed by `upstreamKey`; rows in table order. */
  readonly typesByUpstream: ReadonlyMap<string, readonly ObservableType[]>;
  /** Keyed by `pathKey`; rows in table order. */
  readonly typesByPath: ReadonlyMap<string, readonly { type: ObservableType; decisive: boolean }[]>;
}

/** The content of the files. Their JSON Schemas describe each field. */
export interface Tables {
  readonly indicatorTypes: {
    readonly observables: readonly ObservableType[];
    readonly entities: readonly { readonly stixType: EntityType; readonly upstream: readonly string[] }[];
  };
  readonly severity: { readonly levels: readonly Severity[]; readonly unscoredIndicatorType: string };
  readonly lifetimes: { readonly default: string; readonly types: Readonly<Record<string, string>> };
  readonly tlp: {
    readonly markingVersion: '1.0' | '2.0';
    readonly tags: Readonly<Record<TlpLevel, readonly [string, ...string[]]>>;
    readonly enclaveTypes: Readonly<Record<string, TlpLevel>>;
    readonly default: TlpLevel;
  };
  readonly reportFields: ReportFieldsTable;
  readonly wellKnown: WellKnown;
}

export interface ObservableType {
  readonly name: string;
  readonly syntax: Syntax;
  readonly upstream: Readonly<Partial<Record<'1.2' | '1.3' | '2.0', string>>>;
  readonly upstreamAliases?: readonly string[];
  readonly path: string;
  readonly otherPaths?: readonly string[];
  readonly decisivePaths?: readonly string[];
  readonly openctiType?: string;
}

export type EntityType = 'vulnerability' | 'malware' | 'threat-actor' | 'attack-pattern';

export interface Severity {
  readonly severityLevel: number;
  readonly priorityScore: string;
  readonly confidence: number;
  readonly label: string;
  readonly indicatorType: string;
  readonly benign: boolean;
}

export type ReportTextField = 'id' | 'title' | 'reportBody' | 'externalTrackingId' | 'externalUrl';
export type ReportTimeField = 'timeBegan' | 'created' | 'updated';

interface ReportFieldsTable {
  readonly publish: {
    readonly name: readonly ReportTextField[];
    readonly description: readonly ReportTextField[];
    readonly published: readonly ReportTimeField[];
    readonly reportTypes: readonly string[];
    readonly externalReferences: readonly {
      readonly sourceName: string;
      readonly field: ReportTextField;
      readonly property: 'external_id' | 'url' | 'description';
    }[];
  };
  readonly submit: {
    readonly title: readonly string[];
    readonly reportBody: readonly string[];
    readonly timeBegan: readonly string[];
    readonly externalUrl: boolean;
  };
  readonly untitled: string;
}

/** One key for the spellings of a path that producers use: `hashes.'SHA-256'`, `hashes.SHA256`, `hashes.sha_256`. */
export function pathKey({ objectType, steps }: ObjectPath): string {
  const names = steps.filter((step) => typeof step === 'string');
  return `${objectType}:${names.join('.').replace(/[-_]/g, '')}`.toLowerCase();
}

/** One key for a type's or an attribute's name, which sources write as `THREAT_ACTOR` or `Threat Actor`. */
export function upstreamKey(name: string): string {
  return name.trim().toUpperCase().replace(/[ -]/g, '_');
}
