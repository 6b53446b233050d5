// Apart from the guards, since the library's declarations name it and must compile without Node's types.

/** Names and addresses, as `mappings/well-known.json` has them. */
export interface WellKnown {
  readonly resolvers: readonly string[];
  readonly platforms: readonly string[];
  readonly hosting: readonly string[];
}
