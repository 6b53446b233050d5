// The markings that everyone knows by their id, so that no one sender may say what they mean.

import type { StixObject } from './object.js';
import { OPENCTI_AMBER_STRICT, TLP_LEVELS, tlpMarking } from './tlp.js';

export const PAP_EXTENSION = 'extension-definition--f8d78575-edfd-406e-8e84-6162a8450f5b';

const OASIS_PAP = [
  ['white', 'a3bea94c-b469-41dc-9cfe-d6e7daba7730', '2022-10-01'],
  ['clear', 'ad15a0cd-55b6-4588-a14c-a66105329b92', '2022-10-01'],
  ['green', 'c43594d1-4b11-4c59-93ab-1c9b14d53ce9', '2022-10-09'],
  ['amber', '60f8932b-e51e-4458-b265-a2e8be9a80ab', '2022-10-02'],
  ['red', '740d36e5-7714-4c30-961a-3ae632ceee0e', '2022-10-06'],
] as const;

const OPENCTI = [
  ['TLP', 'AMBER+STRICT', OPENCTI_AMBER_STRICT],
  ['PAP', 'CLEAR', 'marking-definition--4cdff7eb-acb8-543f-8573-829eb9fe8b34'],
  ['PAP', 'GREEN', 'marking-definition--89484dde-e3d2-547f-a6c6-d14824429eb1'],
  ['PAP', 'AMBER', 'marking-definition--a6f20d4d-0360-59b6-ba22-3b48707828b1'],
  ['PAP', 'RED', 'marking-definition--4e4e3b84-de45-53df-9d9b-b21207699fd8'],
] as const;

const DEFINITIONS: readonly StixObject[] = [
  ...TLP_LEVELS.flatMap((level) => [tlpMarking(level, '1.0'), tlpMarking(level, '2.0')]),
  ...OASIS_PAP.map(([pap, uuid, day]) => ({
    type: 'marking-definition',
    spec_version: '2.1',
    id: `marking-definition--${uuid}`,
    created: `${day}T00:00:00.000Z`,
    name: `PAP:${pap.toUpperCase()}`,
    extensions: { [PAP_EXTENSION]: { extension_type: 'property-extension', pap } },
  })),
  // As statements, since STIX allows `tlp` only on its own four ids. OpenCTI reads the custom properties.
  ...OPENCTI.map(([protocol, level, id]) => ({
    type: 'marking-definition',
    spec_version: '2.1',
    id,
    created: '2017-01-20T00:00:00.000Z',
    name: `${protocol}:${level}`,
    definition_type: 'statement',
    definition: { statement: `${protocol}:${level}` },
    x_opencti_definition_type: protocol,
    x_opencti_definition: `${protocol}:${level}`,
  })),
];

const BY_ID = new Map(DEFINITIONS.map((definition) => [definition.id, definition]));

/** The definition of a standard TLP or PAP marking. */
export function standardMarking(id: string): StixObject | undefined {
  return BY_ID.get(id.toLowerCase());
}
