"""Tells which helper.py it has imported. A test writes that."""

import helper

import jvrunner


class Word(jvrunner.Processor):
    async def run(self):
        await self.get_writer().send([helper.WORD, helper.__file__])
