import * as z from 'zod';
import { Annotations, DnsLabel, DnsSubdomain } from '../../../kit/index.ts';
import { AbsolutePath, asInKubernetes, PortNumber } from './values.ts';

export const Port = z.strictObject({
  port: PortNumber,
  targetPort: PortNumber.optional().describe('Where the container listens, if not on port.'),
  name: DnsLabel.max(15).optional().describe('By default the protocol and an index, such as http-0.'),
  protocol: z
    .string()
    .regex(/^[A-Za-z][A-Za-z0-9]{0,9}$/, 'must be a protocol, such as TCP, UDP, HTTP or GRPC')
    .default('TCP')
    .describe('Names the port, which tells Istio what it carries.'),
  l4Protocol: z.enum(['TCP', 'UDP', 'SCTP']).optional().describe('UDP for the protocol UDP, otherwise TCP.'),
});
export type Port = z.infer<typeof Port>;

const IpAddress = z.union([z.ipv4(), z.ipv6()]);

export const HostsEntry = z
  .string()
  .max(1000)
  .refine((entry) => {
    const [ip, ...names] = entry.trim().split(/\s+/);
    return (
      IpAddress.safeParse(ip).success && names.length > 0 && names.every((name) => DnsSubdomain.safeParse(name).success)
    );
  }, 'must be an IP address followed by host names');

const Host = z
  .string()
  .refine((host) => DnsSubdomain.safeParse(host.replace(/^\*\./, '')).success, 'must be a lower-case host name');

const annotations = Annotations.optional().describe("The Cluster's podPolicy.ingressAnnotations must allow them.");

export const Ingress = z.strictObject({
  hosts: z.array(Host).min(1).max(32),
  path: AbsolutePath.regex(/^[-\w/.~%]*$/, 'must be letters, digits and "/-_.~%"')
    .optional()
    .describe('A prefix; "/" by default.'),
  port: PortNumber.optional().describe("One of the service's ports; the first by default."),
  tls: z
    .strictObject({ secretName: DnsSubdomain })
    .optional()
    .describe("The certificate; the controller's own by default."),
  annotations,
});

export const ExternalService = z.strictObject({
  type: z.enum(['LoadBalancer', 'NodePort']),
  annotations,
  loadBalancerSourceRanges: asInKubernetes(z.array(z.union([z.cidrv4(), z.cidrv6()])).max(64)),
  externalTrafficPolicy: asInKubernetes(z.enum(['Cluster', 'Local'])),
});
