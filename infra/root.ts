import { basename, dirname } from 'node:path';

const parent = dirname(import.meta.dirname);

/** The package's folder. This file runs from the sources in a checkout, and from dist/ once installed. */
export const ROOT = import.meta.filename.endsWith('.js') && basename(parent) === 'dist' ? dirname(parent) : parent;
