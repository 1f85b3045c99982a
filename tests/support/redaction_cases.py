"""Made-up secrets in their usual surroundings, and telemetry that only looks sensitive."""

import base64
import hashlib

_LONG = base64.b64encode(hashlib.sha512(b"made up").digest()).decode()
_SHORT = base64.b64encode(hashlib.sha256(b"made up").digest()).decode()
_JWT = "eyJ" + "hbGciOiJub25lIn0." + "eyJzdWIiOiJ4In0." + "c2ln"

SENSITIVE = [
    ("DefaultEndpointsProtocol=https;AccountName=shop;AccountKey={};EndpointSuffix=core.windows.net", _LONG, "key"),
    ("Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=send;SharedAccessKey={}", _SHORT, "key"),
    ("the key {} was rejected", _LONG, "key"),
    ("InstrumentationKey={};IngestionEndpoint=https://x/", "0a0a0a0a-1111-2222-3333-444444444444", "key"),
    ("Server=db;Password={};Encrypt=true", "two words&more", "password"),
    ("Server=db;Pwd='{}';Encrypt=true", "semi;colon", "password"),
    ("Driver=x;PWD={{{}}};", "semi;colon", "password"),
    ("cache.redis.cache.windows.net:6380,password={} failed", "s3cr3t!", "password"),
    ("postgres://app:{}@db.internal:5432/shop", "p@ss:w0rd", "password"),
    ("redis://:{}@cache:6379", "s3cr3t", "password"),
    ('body was {{"user": 1, "Password": "{}"}}', 'with \\" quote', "password"),
    ('body was "{{\\"password\\":\\"{}\\"}}"', "hunter2", "password"),
    ("export DB_PASSWORD={}", "hunter2", "password"),
    ("Password={}", "Tr0ub(4dor[", "password"),
    ("password: {}", "swordfish", "password"),
    ("<Password>{}</Password>", "hunter2", "password"),
    ("az login --password {} --tenant t", "hunter2", "password"),
    ("https://shop.blob.core.windows.net/c/b?sv=2022-11-02&sig={}&se=2026", "Ab3%2BxYz%2F0123456789%3D", "signature"),
    ("next=https%3A%2F%2Fx%3Fsv%3D1%26sig%3D{}", "Ab3xYz0123456789", "signature"),
    ("https://shop.azurewebsites.net/api/pay?code={}&id=1", "Zm9vYmFyYmF6_cXV4cXV1eA==", "key"),
    ("grant_type=client_credentials&client_secret={}&scope=x", "abc.DEF-123", "key"),
    ("Ocp-Apim-Subscription-Key: {}", "0123456789abcdef0123456789abcdef", "key"),
    ("invalid value {}", "abc8Q~" + "x1Y2" * 8 + "zz", "key"),
    ("Authorization: Bearer {}", "opaque-1234.token", "token"),
    ("Authorization: Basic {}", "dXNlcjpwYXNz", "token"),
    ("could not validate {} here", _JWT, "token"),
    ("Cookie: {}", "session=abc123; theme=dark", "token"),
    ("access_token={}&state=1", "abcdefgh", "token"),
    ("pushing with {}", "ghp_" + "aB3" * 12, "token"),
    ("loaded {} at start", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----", "key"),
    ("mail to {}.", "first.o'last+tag@mail.example.co.uk", "email"),
    ("GET /users/{}/orders", "someone%40example.com", "email"),
    ("invited '{}'", "zoë@exämple.de", "email"),
    ("connect to {}:443 failed.", "203.0.113.7", "ip"),
    ("GET /clients/{}", "203.0.113.7", "ip"),
    ("from ::ffff:{}", "203.0.113.7", "ip"),
    ("peer [{}]:443", "2001:db8::8a2e:370:7334", "ip"),
    ("GET /cart?userId={}&page=2", "42", "user"),
    ('T | where user_Id == "{}"', "a b", "user"),
    ("enduser.id: {}, next", "u-991", "user"),
]

HARMLESS = [
    "/subscriptions/0a0a0a0a-1111-2222-3333-444444444444/resourceGroups/rg/providers/Microsoft.KeyVault/vaults/secret",
    "4bf92f3577b34da6a3ce929d0e0e4736",
    "POST /api/password/reset",
    "GET /oauth2/token",
    "2.4.1",
    "AppVersion=2.4.1.7, Region=westeurope",
    "v1.2.3.4 on 10.0.19045.3803",
    "System.Runtime, Version=4.2.2.1, Culture=neutral",
    "Mozilla/5.0 Chrome/120.0.0.0 Edg/120.0.22.91",
    "listening on 0.0.0.0:80, 127.0.0.1, 169.254.0.9 and ::1",
    "2026-03-03T14:05:00.123Z took 00:00:01",
    "at Feed::add(std::vector) in lodash@4.17.21",
    "registry/shop@sha256:" + "ab12" * 16,
    "Invalid token: expired. Basic authentication needs a Bearer token.",
    "Authorization: failed; token=null; max_tokens=4096",
    "PartitionKey=tenant7;SharedAccessKeyName=send",
    "T | summarize count() by UserId = tostring(UserId), Email = Email",
    'password = os.environ["DB"]',
    '{"Authorization": {"action": "Microsoft.Web/sites/restart/action"}}',
    '{ "spaced" : 1.50 }',
]
