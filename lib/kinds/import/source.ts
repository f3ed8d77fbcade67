// Where the dump is and as whom it is read, from the URI, the fields beside it and the Cluster's defaults.
import * as z from 'zod';
import { check, type Checked, type Problem, Region, RoleArn } from '../../kit/index.ts';
import { Endpoint, ExternalId, type Settings, type Spec } from './schema.ts';

export interface Source {
  store: 's3' | 'gs';
  bucket: string;
  /** Empty, or ending in "/". */
  prefix: string;
  region?: string;
  endpoint?: string;
  forcePathStyle?: boolean;
  roleArn?: string;
  externalId?: string;
}

const URI = /^(s3|gs|gcs):\/\/([a-z0-9][a-z0-9._-]{1,220}[a-z0-9])(?:\/([^?#]*))?(?:\?([^#]*))?$/;
const KEY_PARAMETERS = /^(access.key|secret.access.key|session.token|credentials.file)$/i;
const S3_ONLY = ['region', 'forcePathStyle', 'roleArn', 'externalId'] as const;
const URI_PATH = 'spec.source.uri';

const Query = z.strictObject({
  region: Region.optional(),
  endpoint: Endpoint.optional(),
  'force-path-style': z.stringbool().optional(),
  'role-arn': RoleArn.optional(),
  'external-id': ExternalId.optional(),
});

const refuse = (message: string) => ({ problems: [{ path: URI_PATH, message }] });

/** Only what the Import itself says. No problem repeats the URI, which may hold a key. */
export function parseSource(given: Spec['source']): Checked<Source> {
  const [, scheme, bucket, path = '', search] = URI.exec(given.uri) ?? [];
  if (!bucket) return refuse('must be s3://bucket/prefix or gs://bucket/prefix, with no user name or "#"');
  const prefix = percentDecoded(path)?.replaceAll(/^\/+|(?<!\/)\/+$/g, '');
  if (prefix === undefined) return refuse('has a "%" that starts no escape; write it as %25');
  if (prefix && prefix.split('/').some((part) => /^\.{0,2}$/.test(part)))
    return refuse('must have no empty, "." or ".." part');

  const parameters = [...new URLSearchParams(search)];
  if (parameters.some(([name]) => KEY_PARAMETERS.test(name)))
    return refuse('must hold no keys, which would be stored and logged; use spec.source.credentialsSecretRef');
  const named = Object.fromEntries(parameters);
  if (Object.keys(named).length < parameters.length) return refuse('gives a parameter twice');
  const { value: query, problems: faults } = check(Query, named);
  if (faults)
    return { problems: faults.map((fault) => ({ path: URI_PATH, message: `${fault.path}: ${fault.message}` })) };

  const problems: Problem[] = [];
  const either = <Field extends keyof Source & keyof typeof given>(field: Field, inUri: (typeof given)[Field]) => {
    if (inUri !== undefined && given[field] !== undefined && inUri !== given[field])
      problems.push({ path: `spec.source.${field}`, message: 'differs from the same parameter in the URI' });
    return given[field] ?? inUri;
  };
  const value: Source = {
    store: scheme === 's3' ? 's3' : 'gs',
    bucket,
    prefix: prefix && `${prefix}/`,
    region: either('region', query.region),
    endpoint: either('endpoint', query.endpoint),
    forcePathStyle: either('forcePathStyle', query['force-path-style']),
    roleArn: either('roleArn', query['role-arn']),
    externalId: either('externalId', query['external-id']),
  };
  for (const field of value.store === 'gs' ? S3_ONLY : [])
    if (value[field] !== undefined)
      problems.push({ path: fieldPath(given, field), message: `${field} is only for S3` });
  if (value.externalId && !value.roleArn)
    problems.push({ path: fieldPath(given, 'externalId'), message: 'an external id needs spec.source.roleArn' });
  return problems.length > 0 ? { problems } : { value };
}

/** The field itself, or the URI if the value came from there. */
export const fieldPath = (given: Spec['source'], field: keyof Spec['source']): string =>
  given[field] === undefined ? URI_PATH : `spec.source.${field}`;

/** Of a validated spec, with the Cluster's defaults. */
export function sourceOf(spec: Spec, { source: defaults }: Settings): Source {
  const { value: own, problems } = parseSource(spec.source);
  if (problems) throw new Error(`the source is invalid: ${problems[0]?.message}`);
  if (own.store === 'gs') return own;
  const { roleArn, externalId } = own.roleArn || spec.source.credentialsSecretRef ? own : defaults;
  const endpoint = own.endpoint ?? defaults.endpoint;
  const forcePathStyle = own.forcePathStyle ?? (endpoint ? true : undefined);
  const region = own.region ?? (endpoint === defaults.endpoint ? defaults.region : undefined);
  return { ...own, region, endpoint, forcePathStyle, roleArn, externalId };
}

export const locationOf = ({ store, bucket, prefix }: Source): string => `${store}://${bucket}/${prefix}`;

export function percentDecoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch (error) {
    if (error instanceof URIError) return undefined;
    throw error;
  }
}
