import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readDocuments } from '../../lib/client/documents.ts';

/** Real inputs from other projects, which are not part of this repository. Tests that need them skip without. */
export const SAMPLES = process.env.LULLPLANE_SAMPLES ?? resolve(import.meta.dirname, '../../../shared/samples');
export const hasSamples = existsSync(SAMPLES);

export const sampleText = (path: string) => readFileSync(join(SAMPLES, path), 'utf8');
export const sampleFiles = (directory: string) =>
  hasSamples ? readdirSync(join(SAMPLES, directory)).filter((name) => !name.endsWith('.md')) : [];

/** The first document of a YAML or JSON sample. */
export const sample = (path: string): any => readDocuments(sampleText(path), path)[0]?.value;
