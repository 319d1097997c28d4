from dataclasses import dataclass

from jvrunner_processors.loaders.database.loader import DatabaseLoader
from jvrunner_processors.loaders.postgres.target import PostgresDatabase


@dataclass
class PostgresLoader(DatabaseLoader):
    host: str
    port: int
    username: str
    password: str | None
    database: str
    schema: str | None

    async def run(self) -> None:
        database = self.enlist(PostgresDatabase, self.host, self.port, self.database, self.username, self.password)
        await self.load(database, self.schema)
