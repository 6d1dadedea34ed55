"""The FVCodes of Yang, Shi and Wu (2011); equation numbers in this package are the chapter's."""
