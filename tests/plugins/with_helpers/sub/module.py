import helper

WORD = helper.WORD
