// An entry of the stack's `schedules` file is a Schedule, written flat.
import * as z from 'zod';
import { DnsLabel, DnsSubdomain, RoleArn } from '../api/kubernetes.ts';
import { type Checked, check } from '../api/problems.ts';
import { API_VERSION } from '../api/resource.ts';
import { isRecord } from '../api/values.ts';
import { Spec } from '../kinds/schedule/schema.ts';
import type { SourceDocument } from './documents.ts';

const Entry = z.strictObject({ name: DnsLabel, cluster: DnsSubdomain, roleArn: RoleArn.optional(), ...Spec.shape });

export interface ScheduleEntry extends SourceDocument {
  value: {
    apiVersion: string;
    kind: string;
    metadata: { name: string; namespace: string; cluster: string };
    spec: Spec;
  };
  roleArn?: string;
}

export const isScheduleEntry = ({ value }: SourceDocument): boolean =>
  isRecord(value) && !('kind' in value) && ('expression' in value || 'manifest' in value);

/** The Schedule lives in the namespace of its runs. */
export function readScheduleEntry(document: SourceDocument): Checked<ScheduleEntry> {
  const { value: entry, problems } = check(Entry, document.value);
  if (problems) return { problems };
  const { name, cluster, roleArn, ...spec } = entry;
  const { namespace } = isRecord(spec.manifest.metadata) ? spec.manifest.metadata : {};
  const metadata = { name, cluster, namespace: typeof namespace === 'string' ? namespace : 'default' };
  return {
    value: {
      ...document,
      value: { apiVersion: API_VERSION, kind: 'Schedule', metadata, spec },
      locate: (path) => document.locate(path.replace(/^(spec|metadata)\./, '')),
      roleArn,
    },
  };
}
