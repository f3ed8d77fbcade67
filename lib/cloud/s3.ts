import { GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { Region } from '../api/kubernetes.ts';
import { messageOf } from '../api/values.ts';
import { type AwsCredentials, awsDefaults } from './aws.ts';
import type { AwsOptions, Cloud } from './cloud.ts';
import {
  awsStatusOf,
  type FileRequest,
  isRefusal,
  ListingRefused,
  type ObjectPage,
  type PageRequest,
  type SmallFile,
  tooLarge,
} from './listing.ts';

export interface S3Access extends AwsOptions {
  /** Used unless there is a role. With neither, the function's own role lists. */
  keys?: AwsCredentials;
  /** Where to ask Amazon first, if the region is not known. */
  likelyRegion?: string;
}

/** What other stores expect in a signature, unless they say otherwise. */
const DEFAULT_REGION = 'us-east-1';

export const listS3Page = (cloud: Cloud, access: S3Access, request: PageRequest): Promise<ObjectPage> =>
  inBucketRegion(cloud, access, async (client, region) => {
    const { Contents = [], NextContinuationToken } = await client.send(
      new ListObjectsV2Command({ Bucket: request.bucket, Prefix: request.prefix, ContinuationToken: request.token }),
    );
    return {
      objects: Contents.map(({ Key = '', Size = 0 }) => ({ key: Key, bytes: Size })),
      nextToken: NextContinuationToken,
      region,
    };
  });

export const readS3File = (cloud: Cloud, access: S3Access, request: FileRequest): Promise<SmallFile> =>
  inBucketRegion(cloud, access, async (client) => {
    const command = new GetObjectCommand({ Bucket: request.bucket, Key: request.key });
    const { Body = [], LastModified } = await client.send(command);
    // Not every store says how long the file is.
    let content = Buffer.alloc(0);
    for await (const chunk of Body as AsyncIterable<Uint8Array>) {
      content = Buffer.concat([content, chunk]);
      if (content.length > request.maxBytes) throw tooLarge(request);
    }
    return { text: content.toString(), modifiedAt: LastModified?.getTime() };
  });

async function inBucketRegion<T>(
  cloud: Cloud,
  access: S3Access,
  work: (client: S3Client, region: string | undefined) => Promise<T>,
  mayFollow = true,
): Promise<T> {
  const { keys, likelyRegion, ...given } = access;
  const options = { ...given, region: given.region ?? (given.endpoint ? DEFAULT_REGION : likelyRegion) };
  // Not among the kept clients, so that a user's keys do not outlast the step.
  const own = keys && !options.roleArn ? new S3Client({ ...awsDefaults, ...options, credentials: keys }) : undefined;
  try {
    // Amazon answers only in the bucket's own region; another store may accept any.
    return await work(own ?? cloud.aws(S3Client, options), given.endpoint ? given.region : options.region);
  } catch (error) {
    const status = awsStatusOf(error);
    const region = bucketRegionOf(error);
    if (status !== 403 && mayFollow && region && region !== options.region)
      return await inBucketRegion(cloud, { ...access, region }, work, false);
    throw isRefusal(status) ? new ListingRefused(status, `${(error as Error).name}: ${messageOf(error)}`) : error;
  } finally {
    own?.destroy();
  }
}

const bucketRegionOf = (error: unknown) =>
  Region.safeParse(
    (error as { $response?: { headers?: Record<string, string> } }).$response?.headers?.['x-amz-bucket-region'],
  ).data;
